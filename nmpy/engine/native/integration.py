"""Integrates the differential equations over one interval, which is scaled to run from 0 to 1.

The steps go on a tape. Taking the same steps again makes the result a smooth function of the parameters, which
differences need, and saves the work of error control. Where a test in $DES changes, the steps must move with it, and so
are chosen anew each time.
"""

import math

from nmpy.engine.native.calls import rate_of_change
from nmpy.engine.native.language import native
from nmpy.engine.native.radau import find_jacobian, implicit_error, implicit_step, keep_increments
from nmpy.engine.native.runge_kutta import (
    FIRST_SLOPE,
    LAST_SLOPE,
    NEW_STATE,
    STATE,
    explicit_error,
    explicit_step,
    stage,
)
from nmpy.engine.native.thresholds import (
    aim_ahead,
    aim_within,
    aimed_step,
    cross,
    first_crossed,
    is_negligible,
    keep_gaps,
    start_watching,
)
from nmpy.engine.native.vectors import all_finite, copy
from nmpy.engine.structures import TAPE_LENGTH, Fault, Solver, Trace

SMALLEST_STEP = 1e-15
SMALLEST_SCALE = 1e-24  # about one molecule, in moles; anything less is a guard against 0
STEPS_BETWEEN_CHECKS = 12
STEPS_WORTH_SWITCHING = 40
FEEDER_SHARE = 0.1
FIRST_STEP, STEP_GROWTH = 1e-3, 2.0
MOST_GROWTH = 10.0


@native
def _begin(s: Solver) -> int:
    copy(stage(s, STATE), s.amounts, s.compartments * s.width)
    status = rate_of_change(s, 0.0, stage(s, STATE), stage(s, FIRST_SLOPE))
    keep_gaps(s)
    return status if status or all_finite(stage(s, FIRST_SLOPE), s.state_size) else Fault.NOT_FINITE.value


@native
def _step(s: Solver, fraction: float, h: float, implicit: bool, previous: float) -> int:
    """`previous` is the size of the step before if that was implicit, otherwise 0."""
    if implicit:
        return implicit_step(s, fraction, h, h / previous if h < 2 * MOST_GROWTH * previous else 0.0)
    return explicit_step(s, fraction, h)


@native
def _accept(s: Solver, implicit: bool) -> None:
    copy(stage(s, STATE), stage(s, NEW_STATE), s.state_size)
    copy(stage(s, FIRST_SLOPE), stage(s, LAST_SLOPE), s.state_size)
    keep_gaps(s)
    if implicit:
        keep_increments(s)


@native
def _set_floors(s: Solver) -> None:
    """A depot that has all but emptied need only be as precise, for its peak, as the emptiest of the others.

    The absolute tolerance shrinks where all amounts are below 1, so that their unit does not matter.
    """
    state, level, largest = stage(s, STATE), FEEDER_SHARE, 0.0
    for i in range(s.compartments):
        amount = abs(state[i * s.width])
        s.peaks[i] = max(s.peaks[i], amount)
        largest = max(largest, s.peaks[i], abs(stage(s, FIRST_SLOPE)[i * s.width]))
        if not s.feeders[i] and amount > 0:
            level = min(level, FEEDER_SHARE * amount / s.peaks[i])
    for i in range(s.compartments):
        s.floors[i] = s.feeders[i] * level * s.peaks[i]
    s.absolute_tolerance = s.given_absolute_tolerance * (min(largest, 1.0) if largest > SMALLEST_SCALE else 1.0)


@native
def _record(s: Solver, value: float) -> None:
    if s.trace == Trace.RECORD.value and s.tape_position < TAPE_LENGTH:
        s.tape[s.tape_position] = value
        s.tape_position += 1


@native
def _replay(s: Solver) -> bool:
    """False where the tape does not fit this interval."""
    span, length = s.step[0], int(s.tape[0])
    if s.tape_position >= length or abs(s.tape[s.tape_position] - span) > 0.02 * span or _begin(s):
        return False
    s.tape_position += 1
    s.is_on_threshold = s.chances = 0
    fraction = previous = 0.0
    while fraction < 1:
        if s.tape_position >= length:
            return False
        h = s.tape[s.tape_position]
        s.tape_position += 1
        _set_floors(s)
        if h < 0:
            find_jacobian(s, fraction)
        if _step(s, fraction, abs(h), h < 0, previous) or first_crossed(s) >= 0:
            return False
        _accept(s, h < 0)
        fraction, previous = 1.0 if abs(h) >= 1 - fraction else fraction + abs(h), max(-h, 0.0)
    return all_finite(stage(s, STATE), s.state_size)


@native
def _longest_step(s: Solver, fraction: float) -> float:
    """A function of T can put a brief input after an event, as transit absorption does, and be all but 0 at every
    stage of a long step. Steps that grow with the time since the event cannot miss it.
    """
    if not (s.reads_time and s.step[0] > 0):
        return 1.0
    return max(STEP_GROWTH * (s.quiet_time / s.step[0] + fraction), FIRST_STEP)


@native
def _choose_method(s: Solver, fraction: float, step: float, is_time_to_check: bool) -> None:
    remaining = 1 - fraction
    if s.stiff:
        fastest = find_jacobian(s, fraction)
        s.stiff = fastest * remaining > STEPS_WORTH_SWITCHING or fastest * step > 3
    elif is_time_to_check and remaining > STEPS_WORTH_SWITCHING * step:
        # A step as long as the fastest time constant is held back by stability, not by accuracy.
        s.stiff = find_jacobian(s, fraction) * step > 1


@native
def _adapt(s: Solver) -> int:
    """Steps that aim at a threshold leave `h` alone, so that their number, which rounding decides, changes nothing."""
    status = _begin(s)
    if status:
        return status
    span = s.step[0]
    _record(s, span)
    start_watching(s)
    h = s.step_hint / span if s.step_hint < span else 1.0
    fraction, previous, rejected, free_steps = 0.0, 0.0, False, 0
    for count in range(s.most_steps):
        _set_floors(s)
        remaining, h = 1 - fraction, min(h, _longest_step(s, fraction))
        free = remaining if h >= 0.95 * remaining else remaining / 2 if h > remaining / 2 else h
        step = min(free, aimed_step(s))
        is_aimed = step < free
        is_tiny, free_steps = is_aimed and is_negligible(s, step), free_steps + (not is_aimed)
        if not (is_tiny or (s.stiff and rejected)):
            _choose_method(s, fraction, step, not is_aimed and free_steps % STEPS_BETWEEN_CHECKS == 0)
        implicit = s.stiff != 0 and not is_tiny  # Newton's method cannot settle on a jump
        status = _step(s, fraction, step, implicit, previous)
        error = math.inf if status else implicit_error(s, step) if implicit else explicit_error(s, step)
        # The error of a step goes as its 5th power, or as its 4th for the implicit estimate.
        growth = 0.9 * math.exp(-math.log(error + 1e-10) / (4 if implicit else 5))
        crossed = first_crossed(s) if error < math.inf else -1
        if crossed >= 0 and step > s.crossing_step:
            aim_within(s, crossed, step)
            h, rejected = h if is_aimed else step * min(max(growth, 0.2), 0.9), True
            continue
        if error == math.inf or (error > 1 and crossed < 0 and not is_tiny):
            h, rejected = step * max(growth, 0.2), True
            if h < SMALLEST_STEP * fraction or h < 1e-100:
                return status if status else Fault.INTEGRATION.value
            continue
        if crossed < 0:
            aim_ahead(s, step, is_tiny)
        elif not cross(s, fraction):
            return Fault.CHATTER.value
        _accept(s, implicit)
        _record(s, -step if implicit else step)
        if not is_aimed:
            h = max(step * min(growth, 1.0 if rejected else MOST_GROWTH), h if growth > 1 else 0.0)
        if step == remaining:
            s.longest_integration = max(s.longest_integration, count)
            if span > 0:
                s.step_hint, s.aim_hint = h * span, s.aim * span
            return 0
        fraction, previous, rejected = fraction + step, step if implicit else 0.0, False
    return Fault.INTEGRATION.value


@native
def integrate(s: Solver) -> int:
    status = 0
    if s.trace == Trace.RECORD.value or not _replay(s):
        if s.trace != Trace.RECORD.value:
            s.tape_position = TAPE_LENGTH
        status = _adapt(s)
    s.quiet_time += s.step[0]
    copy(s.amounts, stage(s, STATE), s.compartments * s.width)
    return status
