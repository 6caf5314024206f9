"""Integrates the differential equations over one interval, which is scaled to run from 0 to 1.

The steps go on a tape. Taking the same steps again makes the result a smooth function of the parameters, which
differences need, and saves the work of error control.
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
from nmpy.engine.native.step_choice import choose_method, free_step, set_floors
from nmpy.engine.native.thresholds import aim_after, aimed_step, is_negligible, start_watching, turn_back
from nmpy.engine.native.vectors import all_finite, copy
from nmpy.engine.structures import TAPE_LENGTH, Fault, Solver, Trace

SMALLEST_STEP = 1e-15
MOST_GROWTH = 10.0
MOST_CROSSINGS = 10_000  # of thresholds, in one interval
MOST_PARTS = 1000  # of a step that is taken again


@native
def _begin(s: Solver) -> int:
    copy(stage(s, STATE), s.amounts, s.compartments * s.width)
    status = rate_of_change(s, 0.0, stage(s, STATE), stage(s, FIRST_SLOPE))
    start_watching(s)
    s.implicit_before = 0.0
    return status if status or all_finite(stage(s, FIRST_SLOPE), s.state_size) else Fault.NOT_FINITE.value


@native
def _step(s: Solver, fraction: float, h: float, implicit: bool) -> int:
    if implicit:
        return implicit_step(s, fraction, h, h / s.implicit_before if h < 2 * MOST_GROWTH * s.implicit_before else 0.0)
    return explicit_step(s, fraction, h)


@native
def _accept(s: Solver, h: float, implicit: bool) -> None:
    copy(stage(s, STATE), stage(s, NEW_STATE), s.state_size)
    copy(stage(s, FIRST_SLOPE), stage(s, LAST_SLOPE), s.state_size)
    aim_after(s, h)
    s.implicit_before = h if implicit else 0.0
    if implicit:
        keep_increments(s)


@native
def _record(s: Solver, value: float) -> None:
    if s.trace == Trace.RECORD.value and s.tape_position < TAPE_LENGTH:
        s.tape[s.tape_position] = value
        s.tape_position += 1


@native
def _repeat_step(s: Solver, fraction: float, h: float) -> bool:
    """A step from the tape, in parts if a threshold has moved into it."""
    left, s.aim = abs(h), math.inf
    for _ in range(MOST_PARTS):
        step = min(left, aimed_step(s))
        implicit = h < 0 and not (step < -h and is_negligible(s, step))
        set_floors(s)
        if implicit:
            find_jacobian(s, fraction)
        status = _step(s, fraction, step, implicit)
        if turn_back(s, step):
            continue
        if status:  # Newton's method may have failed on a jump
            if not s.gap_count or is_negligible(s, step):
                return False
            s.aim = step / 4
            continue
        _accept(s, step, implicit)
        if step == left:
            return True
        fraction, left = fraction + step, left - step
    return False


@native
def _replay(s: Solver) -> bool:
    """False where the tape does not fit this interval."""
    span, length = s.step[0], int(s.tape[0])
    if s.tape_position >= length or abs(s.tape[s.tape_position] - span) > 0.02 * span or _begin(s):
        return False
    s.tape_position += 1
    fraction = 0.0
    while fraction < 1:
        if s.tape_position >= length:
            return False
        h = s.tape[s.tape_position]
        s.tape_position += 1
        if not _repeat_step(s, fraction, h):
            return False
        fraction = 1.0 if abs(h) >= 1 - fraction else fraction + abs(h)
    return all_finite(stage(s, STATE), s.state_size)


@native
def _adapt(s: Solver) -> int:
    status = _begin(s)
    if status:
        return status
    span = s.step[0]
    _record(s, span)
    h = s.step_hint / span if s.step_hint < span else 1.0
    fraction, rejected, crossings = 0.0, False, 0
    for count in range(s.most_steps):
        set_floors(s)
        is_tiny = is_negligible(s, aimed_step(s))
        if not (is_tiny or (s.stiff and rejected)):
            choose_method(s, fraction, h)
        free = free_step(s, fraction, h)
        step = min(free, aimed_step(s))
        is_aimed, implicit = step < free, s.stiff != 0 and not is_tiny  # Newton's method cannot settle on a jump
        status = _step(s, fraction, step, implicit)
        error = math.inf if status else implicit_error(s, step) if implicit else explicit_error(s, step)
        # The error of a step goes as its 5th power, or as its 4th for the implicit estimate.
        growth = 0.9 * math.exp(-math.log(error + 1e-10) / (4 if implicit else 5))
        if turn_back(s, step):
            h, rejected = h if is_aimed else step * min(max(growth, 0.2), 0.9), True
            continue
        if error == math.inf or (error > 1 and s.crossed < 0):
            h, rejected = step * max(growth, 0.2), True
            if h < SMALLEST_STEP * fraction or h < 1e-100:
                return status if status else Fault.INTEGRATION.value
            continue
        _accept(s, step, implicit)
        crossings += s.is_on_threshold
        if crossings > MOST_CROSSINGS:
            return Fault.CHATTER.value
        _record(s, -step if implicit else step)
        if not is_aimed:
            h = max(step * min(growth, 1.0 if rejected else MOST_GROWTH), h if growth > 1 else 0.0)
        if step == 1 - fraction:
            s.longest_integration = max(s.longest_integration, count)
            if span > 0:
                s.step_hint, s.aim_hint = h * span, s.aim * span
            return 0
        fraction, rejected = fraction + step, False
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
