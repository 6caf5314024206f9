"""What a step of the differential equations must meet: its tolerances, its method and its greatest length."""

import math

from nmpy.engine.native.language import native
from nmpy.engine.native.radau import fastest_rate, find_jacobian
from nmpy.engine.native.runge_kutta import FIRST_SLOPE, STATE, stage
from nmpy.engine.native.vectors import fill
from nmpy.engine.structures import Solver

SMALLEST_SCALE = 1e-24  # about one molecule, in moles; anything less is a guard against 0
STEPS_BETWEEN_CHECKS = 12
STEPS_WORTH_SWITCHING = 40
STABLE_STEP = 3.0  # the longest explicit one, in time constants
FEEDER_SHARE = 0.1
FIRST_STEP, STEP_GROWTH = 1e-3, 2.0


@native
def forget_steps(s: Solver) -> None:
    s.step_hint = s.aim_hint = s.stable_time = math.inf
    s.chances, s.stiff, s.steps_to_check, s.quiet_time = 0, 0, 0, 0.0
    fill(s.peaks, 0.0, s.compartments)


@native
def set_floors(s: Solver) -> None:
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
def _longest_step(s: Solver, fraction: float) -> float:
    """A function of T can put a brief input after an event, as transit absorption does, and be all but 0 at every
    stage of a long step. Steps that grow with the time since the event cannot miss it.
    """
    if not (s.reads_time and s.step[0] > 0):
        return 1.0
    return max(STEP_GROWTH * (s.quiet_time / s.step[0] + fraction), FIRST_STEP)


@native
def choose_method(s: Solver, fraction: float, h: float) -> None:
    s.steps_to_check -= 1
    if not (s.stiff or (s.steps_to_check <= 0 and s.step[0] > 0)):
        return
    find_jacobian(s, fraction)
    fastest, remaining = fastest_rate(s), 1 - fraction
    if s.step[0] > 0:
        s.stable_time = STABLE_STEP * s.step[0] / fastest
        s.steps_to_check = max(STEPS_BETWEEN_CHECKS, 2 * s.compartments)
    if s.stiff:
        s.stiff = fastest * remaining > STEPS_WORTH_SWITCHING or fastest * min(h, remaining) > STABLE_STEP
    elif fraction > 0 and fastest * h > 1:  # such a step is held back by stability, not by accuracy
        s.stiff = remaining > STEPS_WORTH_SWITCHING * min(h, STABLE_STEP / fastest)


@native
def free_step(s: Solver, fraction: float, h: float) -> float:
    """Where a fast mode has died away, as at a baseline, an unstable step shows no error. But it magnifies rounding,
    which a difference in a parameter then takes for an effect.
    """
    remaining, h = 1 - fraction, min(h, _longest_step(s, fraction))
    if not s.stiff and h * s.step[0] > s.stable_time:
        h = s.stable_time / s.step[0]
    return remaining if h >= 0.95 * remaining else remaining / 2 if h > remaining / 2 else h
