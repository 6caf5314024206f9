"""Takes the solver exactly to where a test in $DES changes, without letting a step of any length span that point.

Each test has a gap, whose sign is its outcome. Steps aim just short of where the secant through the last two gaps
reaches 0, and so close in from one side until a step of next to no length crosses.
All steps here are fractions of the interval.
"""

import math

from nmpy.compiler.places import SAME_TIME
from nmpy.engine.native.language import native
from nmpy.engine.native.vectors import copy
from nmpy.engine.structures import Solver

SHORT_OF = 0.99
CROSSING_STEP, MOST_WIDENING = 1e-14, 1e6
NOISE = 1e3  # times the absolute tolerance; a smaller gap may belong to an amount that has merely died away
ROUNDING = 1e-11  # times the size of what is compared
MOST_TURNS = 200  # without a crossing, after which the rest of the interval is left to the control of errors
CHANCES, SHORT_STEP = 4, 1e-4  # the longer steps in which a gap that is sought must close, once it is within the noise


@native
def _least_step(s: Solver) -> float:
    """The first length with which to try to cross. It must be enough to move T."""
    rounding = SAME_TIME / 8 * abs(s.clock[0]) / s.step[0] if s.reads_time and s.step[0] > 0 else 0.0
    return max(CROSSING_STEP, rounding)


@native
def start_watching(s: Solver) -> None:
    s.aim = s.aim_hint / s.step[0] if s.step[0] > 0 else math.inf
    s.crossing_step, s.is_on_threshold, s.turns = _least_step(s), 1, 0
    copy(s.old_gaps, s.gaps, s.gap_count)


@native
def _has_changed(s: Solver, k: int) -> bool:
    return (s.old_gaps[k] > 0) != (s.gaps[k] > 0)


@native
def any_test_changed(s: Solver) -> bool:
    changed = False
    for k in range(s.gap_count):
        changed |= _has_changed(s, k)
    return changed


@native
def _is_large(s: Solver, k: int) -> bool:
    return abs(s.old_gaps[k]) > NOISE * s.absolute_tolerance + ROUNDING * s.gap_sizes[k]


@native
def _is_watched(s: Solver, k: int) -> bool:
    return s.turns < MOST_TURNS and (_is_large(s, k) or (k == s.sought and s.chances > 0))


@native
def _share(s: Solver, k: int) -> float:
    """Where the secant reaches 0, as a multiple of the last step."""
    return s.old_gaps[k] / (s.old_gaps[k] - s.gaps[k])


@native
def _seek(s: Solver, k: int) -> None:
    if _is_large(s, k):
        s.sought, s.chances = k, CHANCES


@native
def note_crossing(s: Solver, node: float) -> None:
    """After a stage. The first one that crosses counts: it spoils those after it, which may even turn back."""
    for k in range(s.gap_count if s.crossed < 0 else 0):
        if _has_changed(s, k) and (s.is_on_threshold or _is_watched(s, k)):
            share = node * _share(s, k)
            if share < (s.crossed_at if s.crossed >= 0 else math.inf):
                s.crossed, s.crossed_at = k, share


@native
def aimed_step(s: Solver) -> float:
    return max(SHORT_OF * s.aim, s.crossing_step)


@native
def is_negligible(s: Solver, step: float) -> bool:
    return s.gap_count > 0 and step < 100 * s.crossing_step


@native
def turn_back(s: Solver, step: float) -> bool:
    """Whether a step went too far, and then the aim is within it. A far secant is only a rough guide."""
    if s.crossed < 0 or step <= s.crossing_step:
        return False
    if _is_watched(s, s.crossed):
        s.aim = step * min(max(s.crossed_at, 0.1), SHORT_OF)
        _seek(s, s.crossed)
    else:  # a gap that starts at about 0 gets one try
        s.aim, s.chances = 0.0, 0
    s.turns += 1
    return True


@native
def _aim_ahead(s: Solver, step: float) -> None:
    """A negligible step may be lost in rounding, and then a longer one may cross."""
    nearest, s.aim = -1, math.inf
    for k in range(s.gap_count):
        ahead = step * (_share(s, k) - 1)
        if 0 <= ahead < s.aim and _is_watched(s, k):
            nearest, s.aim = k, ahead
    if is_negligible(s, step) and s.chances > 0:
        s.aim, s.crossing_step = min(s.aim, 4 * step), min(4 * s.crossing_step, MOST_WIDENING * _least_step(s))
    else:
        s.crossing_step = _least_step(s)
    s.chances -= step > SHORT_STEP
    if nearest >= 0:
        _seek(s, nearest)


@native
def aim_after(s: Solver, step: float) -> None:
    """For a step that is accepted."""
    s.is_on_threshold = s.crossed >= 0 and _has_changed(s, s.crossed)
    if s.is_on_threshold:
        s.aim, s.crossing_step, s.chances, s.turns = math.inf, _least_step(s), 0, 0
    elif s.gap_count:
        _aim_ahead(s, step)
    copy(s.old_gaps, s.gaps, s.gap_count)
