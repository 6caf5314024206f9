"""Takes the solver exactly to where a test in $DES changes, without letting a step of any length span that point.

Each test has a gap, whose sign is its outcome. Steps aim just short of where the secant through the last two gaps
reaches 0, and so close in from one side until a step of next to no length crosses (after Esposito and Kumar 2007,
ACM Trans Model Comput Simul 17:1). All steps here are fractions of the interval.
"""

import math

from nmpy.compiler.places import SAME_TIME
from nmpy.engine.native.language import native
from nmpy.engine.native.vectors import copy
from nmpy.engine.structures import TAPE_LENGTH, Solver

SHORT_OF = 0.99
CROSSING_STEP, MOST_WIDENING = 1e-14, 1e4
NOISE = 1e3  # times the absolute tolerance; a smaller gap may belong to an amount that has merely died away
CHANCES = 12  # steps in which the gap that is sought must close, once it is within the noise
MOST_CROSSINGS = 10_000  # in one interval


@native
def keep_gaps(s: Solver) -> None:
    copy(s.old_gaps, s.gaps, s.gap_count)


@native
def _least_step(s: Solver) -> float:
    """The first length with which to try to cross. It must be enough to move T."""
    rounding = SAME_TIME / 8 * abs(s.clock[0]) / s.step[0] if s.reads_time and s.step[0] > 0 else 0.0
    return max(CROSSING_STEP, rounding)


@native
def start_watching(s: Solver) -> None:
    s.aim = s.aim_hint / s.step[0] if s.step[0] > 0 else math.inf
    s.crossing_step, s.is_on_threshold, s.crossings = _least_step(s), 1, 0


@native
def cross(s: Solver, fraction: float) -> bool:
    """False if that is once too often. A threshold at the very start stays there, and so leaves the tape of use."""
    s.aim, s.crossing_step, s.is_on_threshold, s.chances = math.inf, _least_step(s), 1, 0
    s.crossings += 1
    if fraction > 0:
        s.tape_position = TAPE_LENGTH
    return s.crossings <= MOST_CROSSINGS


@native
def _has_changed(s: Solver, k: int) -> bool:
    return (s.old_gaps[k] > 0) != (s.gaps[k] > 0)


@native
def _is_large(s: Solver, k: int) -> bool:
    return abs(s.old_gaps[k]) > NOISE * s.absolute_tolerance


@native
def _is_watched(s: Solver, k: int) -> bool:
    return _is_large(s, k) or (k == s.sought and s.chances > 0)


@native
def _share(s: Solver, k: int) -> float:
    """Where the secant reaches 0, as a multiple of the last step."""
    return s.old_gaps[k] / (s.old_gaps[k] - s.gaps[k])


@native
def _seek(s: Solver, k: int) -> None:
    s.sought, s.chances = k, CHANCES if _is_large(s, k) else s.chances - 1


@native
def first_crossed(s: Solver) -> int:
    """The test that changed first in the step just tried, or -1."""
    first, least = -1, math.inf
    for k in range(s.gap_count):
        if _has_changed(s, k) and (s.is_on_threshold or _is_watched(s, k)) and _share(s, k) < least:
            first, least = k, _share(s, k)
    return first


@native
def aimed_step(s: Solver) -> float:
    return max(SHORT_OF * s.aim, s.crossing_step)


@native
def is_negligible(s: Solver, step: float) -> bool:
    return step < 100 * s.crossing_step


@native
def aim_within(s: Solver, k: int, step: float) -> None:
    """After a step that went too far. Its end is spoilt by the change, so that its secant is only a rough guide."""
    s.aim = step * min(max(_share(s, k), 0.1), 0.9) if _is_watched(s, k) else 0.0
    _seek(s, k)


@native
def aim_ahead(s: Solver, step: float, is_tiny: bool) -> None:
    """After a step that crossed nothing. A tiny one may be lost in rounding, and then a longer one may cross."""
    nearest, s.aim, s.is_on_threshold = -1, math.inf, 0
    for k in range(s.gap_count):
        ahead = step * (_share(s, k) - 1)
        if 0 <= ahead < s.aim and _is_watched(s, k):
            nearest, s.aim = k, ahead
    if is_tiny and s.chances > 0:
        nearest, s.aim = s.sought, min(s.aim, 2 * step)
    s.crossing_step = min(2 * s.crossing_step, MOST_WIDENING * _least_step(s)) if is_tiny else _least_step(s)
    if nearest >= 0:
        _seek(s, nearest)
