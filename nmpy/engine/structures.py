"""The records that Python fills in and the engine works on. Every field takes eight bytes."""

from __future__ import annotations

from enum import IntEnum
from functools import cache
from typing import Annotated, Any, Protocol, cast, get_type_hints

import numpy as np


class Doubles(Protocol):
    """A pointer. Adding n moves it n elements on."""

    def __getitem__(self, index: int) -> float: ...
    def __setitem__(self, index: int, value: float) -> None: ...
    def __add__(self, count: int) -> Doubles: ...


class Longs(Protocol):
    def __getitem__(self, index: int) -> int: ...
    def __setitem__(self, index: int, value: int) -> None: ...
    def __add__(self, count: int) -> Longs: ...


# The engine assigns only fields of these types, so that LLVM may keep all others in registers.
Counter = Annotated[int, "changing"]
Level = Annotated[float, "changing"]
Cursor = Annotated[Doubles, "changing"]


class Structure:
    def __init__(self, **values: Any) -> None:
        declared = fields(cast(Any, type(self)))
        whole = np.zeros(len(declared), dtype=np.int64)
        views = [whole.view(float) if kind in (float, Level) else whole for kind in declared.values()]
        self._slots = {name: (views[position], position) for position, name in enumerate(declared)}
        self._kept: dict[str, Any] = {}
        self.address: int = whole.ctypes.data
        self.set(**values)

    def get(self, name: str) -> int:
        memory, position = self._slots[name]
        return int(memory[position])

    def kept(self, name: str) -> Any:
        """The object that a field was set to."""
        return self._kept[name]

    def set(self, **values: Any) -> None:
        self._kept |= values
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                assert value.flags.c_contiguous and value.itemsize == 8, name
                value = value.ctypes.data
            memory, position = self._slots[name]
            memory[position] = value.address if isinstance(value, Structure) else value


@cache
def fields(structure: Any) -> dict[str, Any]:
    return get_type_hints(structure, include_extras=True)


class Fault(IntEnum):
    """Why an evaluation failed. A positive status is one of the compiled model's own failures."""

    NOT_FINITE = -1
    VARIANCE = -2
    CURVATURE = -3
    FRACTION = -4
    LAG = -5
    INFUSION = -6
    TOO_MANY_DOSES = -7
    INTEGRATION = -8
    STEADY_STATE = -9
    LONG_LAG = -10
    EVENT = -11
    CHATTER = -12


class Route(IntEnum):
    NONE = 0
    CLOSED_FORM = 1
    LINEAR = 2
    ODE = 3


class Trace(IntEnum):
    """What an evaluation takes over from the last recorded one."""

    RECORD = 0
    SAME_STEPS = 1
    SAME_AMOUNTS = 2


class Binding(IntEnum):
    NEXT = 0
    DOSE = 1
    LAST = 2


class Task(IntEnum):
    PREDICT = 0
    MODE = 1
    GRADIENT = 2
    DEVIANCE = 3


class Approximation(IntEnum):
    FIRST_ORDER = 0
    CONDITIONAL = 1
    LAPLACE = 2


DOSE_FIELDS = 4  # after a pending dose's time: its record, compartment, doses still to come, and doses merged into it
INFUSION_FIELDS = 2  # after an infusion's end and rate: its compartment, and whether the rate is modelled
TAPE_LENGTH = 1 << 18
MOST_POWERS = 44


class Solver(Structure):
    """One thread's means of predicting a subject's records."""

    # The compiled model
    start: int
    pk_between_records: int
    interval: int
    change: int
    find_break: int
    decay: int
    infuse: int
    accumulate: int
    equilibrate: int
    scale: int
    add_multiple: int
    pk_functions: Longs
    observation_functions: Longs
    interval_follows_pk: int
    eta_count: int
    order: int
    width: int
    time_width: int
    result_size: int
    route: int
    compartments: int
    default_dose: int
    has_infusions: int
    model_time_count: int
    feeders: Longs
    reads_time: int
    gap_count: int
    initial_switches: Doubles
    relative_tolerance: float
    given_absolute_tolerance: float

    # The data
    rows: Doubles
    row_size: int
    starts: Longs
    bindings: Longs  # for each column, its source when $PK is called between records
    bound_row: Doubles

    # The workspace, and the parts of it that are named in `compiler.places`
    work: Doubles
    carried: Doubles
    carried_count: int
    fractions: Doubles
    lags: Doubles
    durations: Doubles
    modelled_rates: Doubles
    initial_amounts: Doubles
    model_times: Doubles
    initial_steady_state: Doubles
    degenerate: Doubles
    fastest_rate: Doubles
    next_break: Doubles
    next_landmark: Doubles
    gaps: Doubles
    gap_sizes: Doubles
    mixture_term: Doubles
    clock: Doubles
    step: Doubles
    rates: Doubles
    multiplier: Doubles
    etas: Doubles
    switches: Doubles
    step_fraction: Doubles
    dose_time: Doubles
    times_past: Doubles
    model_time_now: Doubles
    generators: Longs

    # The present evaluation
    parameters: Cursor
    leftovers: Cursor
    row: Cursor
    record: Counter
    interval_is_stale: Counter
    amounts: Doubles
    capacity: int
    doses: Doubles
    dose_count: Counter
    infusions: Cursor
    infusion_count: Counter
    infusion_room: Counter
    trace: Counter
    recorded_amounts: Cursor
    tape: Cursor  # its length, then for each interval the time span and the steps; implicit steps are negative
    tape_position: Counter
    step_hint: Level
    quiet_time: Level  # since the last dose, break, or record that is not an observation
    tolerance: Level
    absolute_tolerance: Level
    stiff: Counter
    stable_time: Level  # the longest explicit step, when the Jacobian was last found
    steps_to_check: Counter
    implicit_before: Level  # the last step if it was implicit, otherwise 0
    most_steps: int
    longest_integration: Counter  # the most steps that an interval has taken
    peaks: Doubles
    floors: Doubles
    powers: Doubles
    power_count: Counter
    series_work: Level

    # The approach to a threshold
    old_gaps: Doubles  # at the start of the step
    crossed: Counter  # the gap that changed sign in the step just tried, or -1
    crossed_at: Level  # as a share of that step
    sought: Counter
    chances: Counter
    turns: Counter  # steps that were turned back since the last crossing
    aim: Level
    aim_hint: Level  # the last aim, as a time
    crossing_step: Level
    is_on_threshold: Counter  # whether it may be: at the start of an interval, or after a crossing

    # Scratch
    operands: Doubles
    stop: Doubles
    break_time: Doubles
    record_time: Doubles
    infusion: Doubles
    balance: Doubles
    series: Doubles
    state_size: int
    stages: Doubles
    matrices: Doubles
    pivots: Longs
    cycle_states: Doubles
    cycle_matrix: Doubles
    cycle_pivots: Longs


class Job(Structure):
    """One pass over the subjects, shared by all threads. Symmetric matrices are lower triangles by rows."""

    task: int
    subject_count: int
    next_subject: Longs
    stops_at_failure: int
    passed_over: Longs  # 1 for each subject to leave out of a search for modes
    approximation: int
    interaction: int
    tolerance: float
    least_curvature: float
    precision: Doubles
    parameter_sets: Doubles  # the parameters, then a copy for each one that is differenced
    parameter_count: int
    difference_count: int
    differences: Doubles
    record_kinds: Longs
    kind_count: int
    reached_kinds: Longs  # by difference and kind of record
    reaches_all: Longs
    reaches_amounts: Longs
    eta_differences: Doubles
    leftovers: Doubles
    leftover_subject_stride: int
    leftover_set_stride: int
    in_order: int
    rehearse: int
    seeds: Longs
    seed_count: int
    eta_starts: Doubles
    start_count: int
    first_start_may_do: int

    # Positions in a record's results; -1 where there is none
    variance_at: int
    slopes_at: int
    epsilon_count: int
    truncation_at: int
    is_likelihood_at: int
    variance_is_random: int
    correlated: int

    # Results, by subject
    statuses: Longs
    failed_records: Longs
    results: Doubles
    final_leftovers: Doubles
    objectives: Doubles
    mixture_terms: Doubles
    modes: Doubles
    hessians: Doubles
    corrections: Doubles  # the true Hessian in eta, less the matrix of information; read too
    inverse_hessians: Doubles
    mode_weights: Doubles
    gradients: Doubles
    mode_slopes: Doubles
    by_record: int
    wants_information: int
    information: Doubles


class Worker(Structure):
    """One thread's scratch space for the likelihood."""

    job: Job
    solver: Solver
    subject: Counter
    pairs: int
    terms_size: int
    results: Doubles
    base_results: Doubles
    results_at_zero: Doubles
    record_terms: Doubles
    base_record_terms: Doubles
    tapes: Doubles
    recorded_amounts: Doubles
    recorded_size: int
    terms: Doubles
    trial_terms: Doubles
    base_terms: Doubles
    group: Doubles
    largest_group: int
    squared_change: Level
    sensitivities: Doubles
    joint_information: Doubles
    zeros: Doubles
    trial: Doubles
    direction: Doubles
    vector: Doubles
    factor: Doubles
    matrix: Doubles
