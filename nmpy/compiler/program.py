"""A model compiled for one data set and one purpose."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import attrgetter, or_

import numpy as np

from nmpy.compiler.analysis import places_read, spread
from nmpy.compiler.effects import Block, Fail, roots, stores
from nmpy.compiler.emitter import PRELUDE, Emitter
from nmpy.compiler.equation_structure import NEVER
from nmpy.compiler.graph import Node, Space, load
from nmpy.compiler.layout import Layout
from nmpy.compiler.machine_code import COMPILING, Library, cache_folder, object_code
from nmpy.compiler.places import SHARED, is_variable, source
from nmpy.compiler.plan import STEPPING, Plan, plan_functions
from nmpy.compiler.records import Records
from nmpy.compiler.specialisation import Variant
from nmpy.compiler.vocabulary import Request, Vocabulary
from nmpy.data.dataset import Dataset
from nmpy.model.model import Model
from nmpy.model.values import Flags, Integers


@dataclass(frozen=True, eq=False)
class Reach:
    """What each of `Layout.parameters` can change."""

    records: Flags  # (parameter, kind of record)
    amounts: Flags


@dataclass(frozen=True, eq=False)
class Program:
    model: Model
    records: Records
    layout: Layout
    library: Library
    functions: dict[str, int]  # addresses; 0 stands for a function with nothing to do
    pk_functions: Integers  # by record
    observation_functions: Integers
    record_kinds: Integers
    failures: tuple[Fail, ...]
    reach: Reach
    variance_is_random: bool
    interval_follows_pk: bool  # whether `interval` need only run after $PK has
    reads_time: bool  # whether $DES has T
    is_piecewise: bool  # whether $DES may jump or bend
    feeders: Flags  # the compartments that matter only through what they pass on


def compile_program(model: Model, dataset: Dataset, request: Request) -> Program:
    with COMPILING:
        records = Records(model, dataset, request)
        vocabulary = Vocabulary(model, request, records.names)
        plan = plan_functions(vocabulary, records)
        blocks = plan.blocks()
        layout = Layout(plan, vocabulary, records)
        failures: list[Fail] = []
        names = {block: f"block{number}" for number, block in enumerate(dict.fromkeys(filter(None, blocks)))}
        functions = [Emitter(layout, block, failures).function(name) for block, name in names.items()]
        library = _library("\n".join([PRELUDE, *functions]))
        addresses = {block: library.address(name) for block, name in names.items()}

        def by_record(variants: list[Variant], values: list[int] | None = None) -> Integers:
            table = np.zeros(dataset.record_count, dtype=np.int64)
            for number, variant in enumerate(variants):
                table[variant.records] = values[number] if values else addresses.get(variant.block, 0)
            return table

        variances = (s.value for v in plan.observation for s in stores(v.block) if s.place.name == "variance")
        return Program(
            model,
            records,
            layout,
            library,
            {name: addresses.get(block, 0) for name, block in plan.named.items()},
            by_record(plan.pk),
            by_record(plan.observation),
            by_record(plan.observation, list(range(len(plan.observation)))),
            tuple(failures),
            _reach(plan, layout),
            not layout.order or not layout.random.isdisjoint(variances),
            _interval_follows_pk(plan),
            plan.structure.reads_time,
            bool(plan.structure.gaps) or plan.structure.next_break is not NEVER,
            _feeders(plan, vocabulary.compartments),
        )


@lru_cache(maxsize=64)
def _library(text: str) -> Library:
    return Library(cache_folder("models"), text, lambda: object_code(text))


def _interval_follows_pk(plan: Plan) -> bool:
    later = {store.place for variant in plan.observation for store in stores(variant.block)}
    read = places_read(plan.named.get("interval", ()))
    return not any(place.space is Space.ROW or place in later for place in read)


def _feeders(plan: Plan, count: int) -> Flags:
    observed = places_read(*(variant.block for variant in plan.pk + plan.observation))
    is_read_out = any(is_variable(store.place) for store in stores(plan.named.get("change", ())))
    return np.array(
        [i in plan.structure.feeders and source(i + 1) not in observed and not is_read_out for i in range(count)]
    )


def _reach(plan: Plan, layout: Layout) -> Reach:
    bit = {load(place): 1 << number for number, place in enumerate(layout.parameters)}
    bits = spread(plan.blocks(), lambda node: bit.get(node, 0), attrgetter("arguments"))[0]

    def reached(nodes: list[Node]) -> Flags:
        mask = reduce(or_, (bits[node] for node in nodes), 0)
        return np.array([mask >> number & 1 for number in range(len(bit))], dtype=bool)

    recorded = any(is_variable(store.place) for variant in plan.observation for store in stores(variant.block))
    independent = not (plan.pk or recorded)
    records = [reached(list(roots(variant.block))) | (not independent) for variant in plan.observation]
    stepping: list[Block] = [plan.named.get(name, ()) for name in (*STEPPING, "interval", "equilibrate")]
    dosing = [s.value for block in plan.blocks() for s in stores(block) if s.place.name in SHARED]
    # Recorded amounts stand in for the kinetics only if they are all that the kinetics leave behind.
    by_record = [variant.block for variant in plan.pk + plan.observation]
    entangled = (
        "pk_between_records" in plan.named
        or any(is_variable(s.place) for name in STEPPING for s in stores(plan.named.get(name, ())))
        or any(place.name in SHARED for place in places_read(*by_record))
        or any(place.space is Space.SOURCE for variant in plan.pk for place in places_read(variant.block))
    )
    return Reach(np.array(records).T, reached([*roots(*stepping), *dosing]) | entangled)
