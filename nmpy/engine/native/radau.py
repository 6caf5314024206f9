"""One step of the implicit Radau IIA method of order 5, on jets (Hairer and Wanner, Solving ODEs II, IV.8).

Newton's iteration uses the Jacobian of the values for every lane. The coupling that this leaves out is triangular,
and costs one more iteration for each order of derivatives.
"""

import math

import numpy as np

from nmpy.engine.native.calls import rate_of_change
from nmpy.engine.native.language import native
from nmpy.engine.native.runge_kutta import ERROR, FIRST_SLOPE, LAST_SLOPE, NEW_STATE, SPARE, STATE, scaled_norm, stage
from nmpy.engine.native.thresholds import any_test_changed, note_crossing
from nmpy.engine.native.vectors import add_scaled, copy, fill, lu_factor, lu_solve
from nmpy.engine.structures import Doubles, Fault, Solver

SLOPES, INCREMENTS, PREVIOUS, UPDATES = 2, 11, 14, 17  # each the first of three vectors in `Solver.stages`
MOST_ITERATIONS = 10

_ROOT = math.sqrt(6)
NODES = np.array([(4 - _ROOT) / 10, (4 + _ROOT) / 10, 1])
ERROR_WEIGHTS = np.array([-13 - 7 * _ROOT, -13 + 7 * _ROOT, -1]) / 3
# The collocation matrix A satisfies A c^(k-1) = c^k / k, and T^-1 A^-1 T = [gamma] + [[alpha, beta], [-beta, alpha]].
_POWERS = np.vander(NODES, increasing=True)
INVERSE = _POWERS @ np.linalg.inv(_POWERS * NODES[:, None] / np.arange(1, 4))
_values, _vectors = np.linalg.eig(INVERSE)
_real, _complex = np.abs(_values.imag).argmin(), _values.imag.argmax()
GAMMA, ALPHA, BETA = float(_values[_real].real), float(_values[_complex].real), float(_values[_complex].imag)
BASIS = np.column_stack([_vectors[:, _real].real, _vectors[:, _complex].real, _vectors[:, _complex].imag])
TO_BASIS = np.linalg.inv(BASIS)
INVERSE_IN_BASIS = TO_BASIS @ INVERSE


@native
def implicit_tolerance(s: Solver) -> float:
    """The error estimate is of order 3 only, and so overstates the error."""
    return max(0.1 * math.exp(math.log(s.tolerance) * 2 / 3), s.tolerance)


@native
def _find_column(s: Solver, fraction: float, j: int) -> None:
    n, width = s.compartments, s.width
    state, slope, moved, changed = stage(s, STATE), stage(s, FIRST_SLOPE), stage(s, SPARE), stage(s, ERROR)
    copy(moved, state, s.state_size)
    # A long step: its error only slows Newton's method a little, whereas rounding would spoil differences.
    delta = max(1e-4 * abs(state[j * width]), 1e-10 * abs(slope[j * width]), s.absolute_tolerance, 1e-4 * s.floors[j])
    moved[j * width] += delta
    rate_of_change(s, fraction, moved, changed)
    if any_test_changed(s) and not 0 <= state[j * width] <= delta:
        delta, moved[j * width] = -delta, state[j * width] - delta
        rate_of_change(s, fraction, moved, changed)
    for i in range(n):
        s.matrices[i * n + j] = (changed[i * width] - slope[i * width]) / delta


@native
def find_jacobian(s: Solver, fraction: float) -> None:
    """Fills the first of `Solver.matrices`."""
    for j in range(s.compartments):
        _find_column(s, fraction, j)


@native
def fastest_rate(s: Solver) -> float:
    """About the largest eigenvalue of the Jacobian, in any units of the amounts, over the compartments used so far:

    max_i |J_ii| + sum_j |J_ij J_ji| / max(|J_ii|, |J_jj|, sqrt |J_ij J_ji|)
    """
    n, jacobian, fastest = s.compartments, s.matrices, 0.0
    for i in range(n):
        own = rate = abs(jacobian[i * n + i])
        for j in range(n):
            exchange = abs(jacobian[i * n + j] * jacobian[j * n + i])
            if j != i and exchange > 0:
                rate += exchange / max(own, abs(jacobian[j * n + j]), math.sqrt(exchange))
        if rate > fastest and (s.peaks[i] or stage(s, FIRST_SLOPE)[i * s.width]):
            fastest = rate
    return fastest


@native
def _factor(s: Solver, h: float) -> None:
    n = s.compartments
    jacobian, real, paired = s.matrices, s.matrices + n * n, s.matrices + 2 * n * n
    fill(paired, 0.0, 4 * n * n)
    for i in range(n):
        for j in range(n):
            real[i * n + j] = (i == j) * GAMMA / h - jacobian[i * n + j]
            paired[4 * i * n + 2 * j] = (i == j) * ALPHA / h - jacobian[i * n + j]
            paired[(4 * i + 2) * n + 2 * j + 1] = paired[4 * i * n + 2 * j]
        paired[4 * i * n + 2 * i + 1], paired[(4 * i + 2) * n + 2 * i] = BETA / h, -BETA / h
    lu_factor(real, s.pivots, n, 0.0)
    lu_factor(paired, s.pivots + n, 2 * n, 0.0)


@native
def _extrapolate(s: Solver, ratio: float) -> None:
    """Starts from the last step's collocation polynomial; `ratio` is this step over that one, or 0."""
    fill(stage(s, INCREMENTS), 0.0, 3 * s.state_size)
    for i in range(3 if ratio > 0 else 0):
        at = 1 + ratio * NODES[i]
        for j in range(3):
            weight = at / NODES[j]
            for k in range(3):
                weight *= 1.0 if k == j else (at - NODES[k]) / (NODES[j] - NODES[k])
            add_scaled(stage(s, INCREMENTS + i), weight - (j == 2), stage(s, PREVIOUS + j), s.state_size)


@native
def _newton_update(s: Solver, h: float) -> None:
    """Improves the increments Z, and leaves the change in the last of them in the error vector."""
    n, width, size = s.compartments, s.width, s.state_size
    slopes, increments = stage(s, SLOPES), stage(s, INCREMENTS)
    real, paired, error = stage(s, UPDATES), stage(s, UPDATES + 1), stage(s, ERROR)
    # (Lambda / h - J) dW = T^-1 (F - A^-1 Z / h), with the two halves of the complex system interleaved
    for row in range(n):
        for k in range(3):
            update: Doubles = real + row * width if k == 0 else paired + (2 * row + k - 1) * width
            fill(update, 0.0, width)
            for j in range(3):
                add_scaled(update, TO_BASIS[k, j], slopes + (j * size + row * width), width)
                add_scaled(update, -INVERSE_IN_BASIS[k, j] / h, increments + (j * size + row * width), width)
    lu_solve(s.matrices + n * n, s.pivots, n, real, width)
    lu_solve(s.matrices + 2 * n * n, s.pivots + n, 2 * n, paired, width)
    for k in range(3):
        for row in range(n):
            pair = paired + 2 * row * width
            for lane in range(width):
                i = row * width + lane
                error[i] = BASIS[k, 0] * real[i] + BASIS[k, 1] * pair[lane] + BASIS[k, 2] * pair[width + lane]
        add_scaled(increments + k * size, 1.0, error, size)


@native
def implicit_step(s: Solver, fraction: float, h: float, ratio: float) -> int:
    """Gives the new state and the slope there. The Jacobian must have been found."""
    size, state, new = s.state_size, stage(s, STATE), stage(s, NEW_STATE)
    _factor(s, h)
    _extrapolate(s, ratio)
    tolerance, previous = implicit_tolerance(s), math.inf
    for iteration in range(MOST_ITERATIONS):
        s.crossed = -1
        for k in range(3):
            copy(new, state, size)
            add_scaled(new, 1.0, stage(s, INCREMENTS + k), size)
            status = rate_of_change(s, fraction + NODES[k] * h, new, stage(s, SLOPES + k))
            if status:
                return status
            note_crossing(s, NODES[k])
        _newton_update(s, h)
        add_scaled(new, 1.0, stage(s, ERROR), size)
        norm = scaled_norm(s, stage(s, ERROR), state, new, tolerance)
        if iteration >= s.order and norm * min(1.0, 3 * norm / previous + (iteration == 0)) < 0.01:
            status = rate_of_change(s, fraction + h, new, stage(s, LAST_SLOPE))
            note_crossing(s, 1.0)
            return status
        if norm == math.inf or (iteration > s.order and norm > previous):
            break
        previous = norm + 1e-300
    return Fault.INTEGRATION.value


@native
def implicit_error(s: Solver, h: float) -> float:
    n, error = s.compartments, stage(s, ERROR)
    copy(error, stage(s, FIRST_SLOPE), s.state_size)
    for k in range(3):
        add_scaled(error, ERROR_WEIGHTS[k] / h, stage(s, INCREMENTS + k), s.state_size)
    lu_solve(s.matrices + n * n, s.pivots, n, error, s.width)
    return scaled_norm(s, error, stage(s, STATE), stage(s, NEW_STATE), implicit_tolerance(s))


@native
def keep_increments(s: Solver) -> None:
    copy(stage(s, PREVIOUS), stage(s, INCREMENTS), 3 * s.state_size)
