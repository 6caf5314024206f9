"""Allocates one thread's memory for a compiled model."""

import numpy as np

from nmpy.compiler.layout import padded
from nmpy.compiler.places import EVENT_COLUMNS, SHARED
from nmpy.compiler.program import Program
from nmpy.compiler.records import DOSE_RECORD
from nmpy.engine.structures import (
    DOSE_FIELDS,
    INFUSION_FIELDS,
    MOST_POWERS,
    TAPE_LENGTH,
    Binding,
    Job,
    Route,
    Solver,
    Worker,
)
from nmpy.model.kinetics import Kinetics
from nmpy.model.rate_constants import PERIPHERALS
from nmpy.model.values import Floats

STAGE_VECTORS = 20
SPARE_DOSES = 2000  # room for infusions that overlap their own repeats
CACHE_LINE = 8


def zeros(count: int) -> Floats:
    """Memory that shares no cache line with another thread's."""
    memory = np.zeros(count + 3 * CACHE_LINE)
    return memory[CACHE_LINE + -(memory.ctypes.data // 8) % CACHE_LINE :]


def make_worker(program: Program, rows: Floats, job: Job) -> Worker:
    layout, kinetics = program.layout, program.model.kinetics
    longest = int(np.diff(program.records.dataset.starts).max())
    n, pairs = layout.eta_count, layout.eta_count * (layout.eta_count + 1) // 2
    groups = program.records.dataset.epsilon_groups
    largest_group = int(np.bincount(groups).max())
    joint = n + len(layout.parameters)
    recorded = longest * (len(kinetics.compartments) + 1) * layout.width if kinetics else 0
    sizes = {
        **dict.fromkeys(("results", "base_results", "results_at_zero"), longest * layout.result_size),
        **dict.fromkeys(("record_terms", "base_record_terms"), longest),
        **dict.fromkeys(("terms", "trial_terms", "base_terms"), 1 + n + 2 * pairs),
        **dict.fromkeys(("zeros", "trial", "direction", "vector"), n),
        **dict.fromkeys(("factor", "matrix"), pairs),
        "sensitivities": 2 * longest * joint,
        "joint_information": joint * (joint + 1) // 2,
        "tapes": 2 * TAPE_LENGTH,
        "recorded_amounts": 2 * recorded,
        "group": 3 * layout.width + largest_group**2 * n,
    }
    return Worker(
        job=job,
        solver=_make_solver(program, rows, longest),
        pairs=pairs,
        largest_group=largest_group,
        terms_size=1 + n + 2 * pairs,
        recorded_size=recorded,
        **{name: zeros(size) for name, size in sizes.items()},
    )


def _make_solver(program: Program, rows: Floats, longest: int) -> Solver:
    layout = program.layout
    work, operands = zeros(layout.work_size), zeros(4 * layout.width)
    operands[3 * layout.width] = 1
    solver = Solver(
        **program.functions,
        **{name: work[layout.starts[name] :] for name in SHARED},
        pk_functions=program.pk_functions,
        observation_functions=program.observation_functions,
        eta_count=layout.eta_count,
        order=layout.order,
        width=layout.width,
        result_size=layout.result_size,
        rows=rows,
        row_size=rows.shape[1],
        starts=np.ascontiguousarray(program.records.dataset.starts, dtype=np.int64),
        work=work,
        carried=work[layout.carried_start :],
        carried_count=layout.carried_count,
        operands=operands,
    )
    if kinetics := program.model.kinetics:
        _add_kinetics(solver, program, kinetics, capacity=longest + SPARE_DOSES)
    return solver


def _add_kinetics(solver: Solver, program: Program, kinetics: Kinetics, capacity: int) -> None:
    layout, n = program.layout, len(kinetics.compartments)
    width, state_size = layout.width, padded(n * layout.width)
    route = Route.CLOSED_FORM if kinetics.advan in PERIPHERALS else Route.LINEAR if kinetics.flows else Route.ODE
    sizes = {
        **dict.fromkeys(("stop", "break_time", "record_time", "balance"), width),
        **dict.fromkeys(("amounts", "series"), (n + 1) * width),
        **dict.fromkeys(("peaks", "floors"), n),
        "old_gaps": layout.lengths["gaps"],
        "bound_row": len(layout.columns),
        "doses": capacity * (width + DOSE_FIELDS),
        "infusions": capacity * (2 * width + INFUSION_FIELDS),
        "infusion": 2 * width,
        "stages": STAGE_VECTORS * state_size,
        "powers": MOST_POWERS * 2 * n * n * width * (route is not Route.ODE),
        "matrices": 6 * n * n,
        "pivots": 3 * n,
        "cycle_states": 4 * (n + 1) * width,
        "cycle_matrix": n * n,
        "cycle_pivots": n,
    }
    solver.set(
        **{name: zeros(size) for name, size in sizes.items()},
        route=route,
        compartments=n,
        has_infusions=program.records.has_infusions,
        default_dose=kinetics.default_dose - 1,
        model_time_count=layout.lengths["model_times"],
        feeders=program.feeders.astype(np.int64),
        reads_time=program.reads_time,
        gap_count=layout.lengths["gaps"],
        initial_switches=np.array([not c.initially_off for c in kinetics.compartments] + [False], dtype=float),
        given_absolute_tolerance=kinetics.absolute_tolerance,
        interval_follows_pk=program.interval_follows_pk,
        time_width=width if layout.times_are_random else 1,
        bindings=np.array([_binding(place.name, kinetics) for place in layout.columns], dtype=np.int64),
        capacity=capacity,
        infusion_room=capacity,
        state_size=state_size,
    )


def _binding(column: str, kinetics: Kinetics) -> Binding:
    if column.startswith(DOSE_RECORD):
        return Binding.DOSE
    default = "DOSE" if column in EVENT_COLUMNS and column != "TIME" else "NEXT"
    return Binding[dict(kinetics.bindings).get(column, default)]
