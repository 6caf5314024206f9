"""One step of the explicit pair of orders 5 and 4 of Dormand and Prince (1980), on jets.

`Solver.stages` holds vectors of `state_size` numbers: the state, seven slopes, the new state, the error, and spares.
"""

import math

import numpy as np

from nmpy.engine.native.calls import rate_of_change
from nmpy.engine.native.language import native
from nmpy.engine.native.thresholds import note_crossing
from nmpy.engine.structures import Doubles, Solver

STATE, FIRST_SLOPE, LAST_SLOPE, NEW_STATE, ERROR, SPARE = 0, 1, 7, 8, 9, 10

NODES = np.array([1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
WEIGHTS = np.array(
    [
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
ERROR_WEIGHTS = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


@native
def stage(s: Solver, number: int) -> Doubles:
    return s.stages + number * s.state_size


@native
def scaled_norm(s: Solver, error: Doubles, old: Doubles, new: Doubles, tolerance: float) -> float:
    """The largest error in an amount or its gradient, as a multiple of what is allowed. NaN counts as infinite."""
    largest, lanes = 0.0, 1 + s.eta_count if s.order else 1
    for compartment in range(s.compartments):
        size, worst = s.floors[compartment], 0.0
        for i in range(compartment * s.width, compartment * s.width + lanes):
            size = max(size, abs(old[i]), abs(new[i]))
            worst = max(worst, abs(error[i]))
            if not math.isfinite(error[i]):
                return math.inf
        largest = max(largest, worst / (s.absolute_tolerance + tolerance * size))
    return largest


@native
def explicit_step(s: Solver, fraction: float, h: float) -> int:
    """Gives the new state and the slope there."""
    size, s.crossed = s.state_size, -1
    state, slopes = stage(s, STATE), stage(s, FIRST_SLOPE)
    for row in range(6):
        new = stage(s, NEW_STATE if row == 5 else SPARE)
        for i in range(0, size, 4):  # four sums side by side become one vector
            a = b = c = d = 0.0
            for j in range(row + 1):
                weight, slope = WEIGHTS[row, j], slopes + (j * size + i)
                a, b, c, d = a + weight * slope[0], b + weight * slope[1], c + weight * slope[2], d + weight * slope[3]
            a, b, c, d = state[i] + h * a, state[i + 1] + h * b, state[i + 2] + h * c, state[i + 3] + h * d
            new[i], new[i + 1], new[i + 2], new[i + 3] = a, b, c, d
        status = rate_of_change(s, fraction + NODES[row] * h, new, slopes + (row + 1) * size)
        if status:
            return status
        note_crossing(s, NODES[row])
    return 0


@native
def explicit_error(s: Solver, h: float) -> float:
    size, slopes, error = s.state_size, stage(s, FIRST_SLOPE), stage(s, ERROR)
    for i in range(size):
        total = 0.0
        for j in range(7):
            total += ERROR_WEIGHTS[j] * slopes[j * size + i]
        error[i] = h * total
    return scaled_norm(s, error, stage(s, STATE), stage(s, NEW_STATE), s.tolerance)
