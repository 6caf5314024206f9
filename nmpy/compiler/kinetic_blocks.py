"""$PK and $DES, and the functions with which the engine moves the amounts."""

from collections.abc import Iterator, Mapping, Sequence

from nmpy.compiler.closed_form import ClosedForm, Rates, net_flows, outflow
from nmpy.compiler.effects import Block, Effect, Fail, Store, rewritten
from nmpy.compiler.equation_structure import NEVER, EquationStructure, equation_structure, size_of_terms
from nmpy.compiler.equilibrium import solve_equilibrium
from nmpy.compiler.functions import larger, magnitude, smaller
from nmpy.compiler.graph import (
    ONE,
    ZERO,
    Node,
    Place,
    Substitution,
    apply,
    choose,
    either,
    load,
    make,
    select,
)
from nmpy.compiler.lowering import Lowering
from nmpy.compiler.places import column, shared, source, target, variable
from nmpy.compiler.records import Records
from nmpy.compiler.vocabulary import Vocabulary
from nmpy.model.kinetics import Kinetics
from nmpy.model.rate_constants import PERIPHERALS, central_compartment, rate_constants, scale_names
from nmpy.syntax.diagnostics import Diagnostic


class KineticBlocks:
    def __init__(
        self, kinetics: Kinetics, vocabulary: Vocabulary, records: Records, inherited: Mapping[Place, Node]
    ) -> None:
        self._kinetics, self._vocabulary, self._records = kinetics, vocabulary, records
        self._numbers = range(1, len(kinetics.compartments) + 1)
        self.random = {"ETA()", "EPS()", "A()", "F"}
        self._pk = Lowering(vocabulary, inherited, self.random)
        self._pk.run(vocabulary.model.code.pk)
        self._assigned = self._pk.assignments()
        # Later code sees a $PK variable as an expression if that holds for the whole subject, otherwise in memory.
        invariant = records.invariant(list(self._assigned.values()))
        self.visible = dict(inherited)
        for place, value in self._assigned.items():
            self.visible[place] = value if value in invariant else load(place)
        self.dosing: list[Effect] = list(self._dose_parameters())
        self.pk = self._pk.block()
        self.interval: list[Effect] = []
        self.structure = EquationStructure()
        self.kernels: dict[str, Block] = {}
        self._time_scale = self._named("XSCALE", "TSCALE") if self._optional("XSCALE", "TSCALE") else ONE
        self._add_kernels()
        self.visible[variable("F")] = self._prediction()

    def _named(self, *names: str) -> Node:
        return next(self.visible[variable(name)] for name in names if variable(name) in self._assigned)

    def _optional(self, *names: str) -> Node | None:
        return next((self._assigned[variable(name)] for name in names if variable(name) in self._assigned), None)

    def _dose_parameters(self) -> Iterator[Store]:
        count = len(self._numbers)
        modelled = self._records.may_hold("RATE", self._records["RATE"] < 0)
        at_start = Substitution({column("A_0FLG"): ONE})
        yield Store(shared("fractions", count + 1), self._optional(f"F{count + 1}", "F0", "FO") or ONE)
        for i in self._numbers:
            yield Store(shared("fractions", i), self._optional(f"F{i}") or ONE)
            for name, prefix in ("lags", "ALAG"), ("durations", "D"), ("modelled_rates", "R"):
                if (value := self._optional(f"{prefix}{i}")) and (modelled or name == "lags"):
                    yield Store(shared(name, i), value)
        for place, value in self._assigned.items():
            if place.name == "A_0":
                yield Store(shared("initial_amounts", *place.subscripts), at_start(value))
            elif place.name == "MTIME" and place.subscripts:
                yield Store(shared("model_times", *place.subscripts), value)
        yield Store(
            shared("initial_steady_state"), self._optional("I_SS") or ZERO + self._kinetics.initial_steady_state
        )

    def _add_kernels(self) -> None:
        kinetics = self._kinetics
        amounts = [load(source(i)) for i in self._numbers]
        effects: Block = ()
        if kinetics.advan in (*PERIPHERALS, 5, 7):
            rates = {route: k * self._time_scale for route, k in rate_constants(kinetics, self._named).items()}
            self._describe_linear(rates)
            change = net_flows(rates, amounts)
            if kinetics.advan in PERIPHERALS:
                self._add_closed_form(ClosedForm(rates, central_compartment(kinetics)), amounts)
        elif kinetics.advan == 10:
            change = [-self._time_scale * (self._named("VM") * amounts[0] / (self._named("KM") + amounts[0]))]
        else:
            effects, change = self._differential_equations(amounts)
        self.kernels["change"] = (*effects, *self._change_over_step(change))

    def _describe_linear(self, rates: Rates) -> None:
        fastest = ZERO
        for i in self._numbers:
            fastest = larger(fastest, magnitude(outflow(rates, i)))
        self.interval.append(Store(shared("fastest_rate"), fastest))
        multiples = {target(i): load(target(i)) + load(source(i)) * load(shared("multiplier")) for i in self._numbers}
        self.kernels["add_multiple"] = tuple(Store(place, value) for place, value in multiples.items())
        if self._kinetics.advan in PERIPHERALS:
            negative = Diagnostic("a rate constant is negative", self._kinetics.span, "bound the thetas behind it at 0")
            self.interval.append(Fail(either(k < 0 for k in rates.values()), negative))

    def _add_closed_form(self, form: ClosedForm, amounts: Sequence[Node]) -> None:
        step = load(shared("step"))
        self.interval.append(Store(shared("degenerate"), form.degenerate()))
        self.kernels["decay"] = _in_place(form.decayed(amounts, step))
        if self._records.has_infusions:
            inflow = form.infused([load(shared("rates", i)) for i in self._numbers], step)
            self.kernels["infuse"] = _in_place([a + b for a, b in zip(amounts, inflow, strict=True)])
        if any(self._records.may_hold(name, self._records[name] != 0) for name in ("SS", "ADDL")):
            self.kernels["accumulate"] = _in_place(form.accumulated(amounts, step))

    def _differential_equations(self, amounts: Sequence[Node]) -> tuple[Block, list[Node]]:
        time = make("placeholder", (), "T")
        values = {**self.visible, variable("T"): time}
        self.random.add("T")
        des = Lowering(self._vocabulary, values, self.random)
        if any(compartment.equilibrium for compartment in self._kinetics.compartments):
            solved = solve_equilibrium(des, self._kinetics)
            block = (*des.block(), *(Store(source(i), amount) for i, amount in solved.items()))
            self.kernels["equilibrate"] = rewritten(block, Substitution({time: load(shared("clock"))}))
        des.run(self._vocabulary.model.code.des)
        assigned = {place: value for place, value in des.assignments().items() if place.name != "A"}
        self.visible |= {place: load(place) for place in assigned}
        change = [self._time_scale * assigned.get(variable("DADT", i), ZERO) for i in self._numbers]
        self.structure = equation_structure(change, des.block(), amounts, time, load(shared("clock")))
        stops = {"next_break": self.structure.next_break, "next_landmark": self.structure.next_landmark}
        if any(stop is not NEVER for stop in stops.values()):
            self.kernels["find_break"] = tuple(Store(shared(name), apply("detach", t)) for name, t in stops.items())
        on_the_clock = Substitution({time: _solver_time(self.structure.next_break is not NEVER)})
        gaps = [
            Store(shared(name, k), apply("detach", value))
            for k, gap in enumerate(self.structure.gaps, 1)
            for name, value in (("gaps", gap), ("gap_sizes", size_of_terms(gap)))
        ]
        return rewritten((*des.block(), *gaps), on_the_clock), list(map(on_the_clock, change))

    def _change_over_step(self, change: Sequence[Node]) -> Iterator[Store]:
        """dA/ds, where s runs from 0 to 1 over the step. The step is a jet, because lag times may depend on etas."""
        records = self._records
        switching = records.may_hold("CMT", records["CMT"] < 0)
        for i, compartment, rate in zip(self._numbers, self._kinetics.compartments, change, strict=True):
            if self._records.has_infusions:
                rate += load(shared("rates", i))
            if switching or compartment.initially_off:
                rate *= load(shared("switches", i))
            yield Store(target(i), rate * load(shared("step")))

    def _prediction(self) -> Node:
        """F, the scaled amount in the compartment that the record observes."""
        count, names = len(self._numbers), self._records.names
        scales = []
        for i in range(1, count + 2):
            synonyms = scale_names(self._kinetics, i)
            scales.append(self._named(*synonyms) if self._optional(*synonyms) else ONE)
        observed = magnitude(column("CMT")) if "CMT" in names else ZERO
        number = select(column("EVID").equals(0), observed, column("PCMT") if "PCMT" in names else ZERO)
        number = select(number.equals(0), self._kinetics.default_observation, number)
        return choose(number, [load(source(i)) for i in range(1, count + 2)]) * choose(number, [1 / s for s in scales])


def _solver_time(has_breaks: bool) -> Node:
    """Steps end at the breaks. T stays a few roundings inside both ends, so that its tests take the inner side."""
    clock, step, fraction = (load(shared(name)) for name in ("clock", "step", "step_fraction"))
    if has_breaks:
        margin = apply("detach", smaller(1e-14 * (magnitude(clock) + step) / larger(step, 1e-300), 0.25))
        fraction = smaller(larger(fraction, margin), 1 - margin)
    return clock + fraction * step


def _in_place(amounts: Sequence[Node]) -> Block:
    return tuple(Store(source(i), amount) for i, amount in enumerate(amounts, 1))
