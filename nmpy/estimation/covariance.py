"""The covariance step: R^-1 S R^-1, R^-1 or S^-1, with R = d2 OFV / dp2 / 2 and S = sum_i g_i g_i' / 4."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nmpy.estimation.free_parameters import FreeParameters
from nmpy.estimation.objective import Gradient, Objective, Point
from nmpy.estimation.outcome import Uncertainty
from nmpy.estimation.search import expected_curvature
from nmpy.model.tasks import Covariance
from nmpy.model.values import Floats, Integers

STEP_IN_STANDARD_ERRORS = 0.02
MOST_WIDENINGS = 4
MODE_TOLERANCE = 1e-16
SMALLEST_EIGENVALUE, NOISE = 1e-10, 1e-3  # in a matrix scaled to a unit diagonal


def covariance_step(objective: Objective, point: Point, options: Covariance, left_out: Integers) -> Uncertainty:
    """The subjects that are left out have gradients which say nothing of the data."""
    started, free = time.perf_counter(), objective.free
    objective.evaluator.set_precise(False)
    if not (scores := _scores(objective, _without(left_out, point))):
        message = "the model cannot be evaluated right next to the estimates"
        return Uncertainty(None, None, None, "", message, time.perf_counter() - started)
    gradient, s = scores
    r, failed = (None, "") if options.matrix == "S" else _half_hessian(objective, point, gradient, s, left_out)
    # Differences leave noise in R. The expected information has next to none, and shows an exact redundancy.
    redundant = weakly_determined(expected_curvature(gradient) + point.prior.information, free.names)
    return from_information(free, r, s, options, started, failed, NOISE if redundant else SMALLEST_EIGENVALUE)


def _scores(objective: Objective, point: Point, widenings: int = MOST_WIDENINGS) -> tuple[Gradient, Floats] | None:
    """The gradient and S, with steps that are long enough for every theta."""
    if (gradient := objective.gradient(point, objective.can_afford_information)) is None:
        return None
    s = gradient.by_subject.T @ gradient.by_subject / 4 + point.prior.information / 2
    if widenings and objective.free.widen_sizes(objective.free.vector(point.values), s):
        return _scores(objective, point, widenings - 1) or (gradient, s)
    return gradient, s


def from_information(
    free: FreeParameters,
    r: Floats | None,
    s: Floats,
    options: Covariance,
    started: float,
    failed: str = "",
    least: float = SMALLEST_EIGENVALUE,
) -> Uncertainty:
    """`failed` names a parameter in which R could not be found."""
    inverted, name = (s, "S") if r is None else (r, "R")
    if failed:
        covariance, name, message = None, "", f"the model cannot be evaluated when {failed} moves a little"
    elif weak := weakly_determined(inverted, free.names, least):
        covariance, message = None, f"the {name} matrix is not positive definite: the data do not determine {weak}"
    else:
        scale = np.outer(*[np.sqrt(np.diag(inverted))] * 2)
        inverse = np.linalg.inv(inverted / scale) / scale
        covariance, name, message = inverse @ s @ inverse if options.matrix == "RSR" else inverse, "", ""
    matrices = (None if matrix is None else free.spread(matrix) for matrix in (covariance, r, s))
    return Uncertainty(next(matrices), next(matrices), next(matrices), name, message, time.perf_counter() - started)


def _half_hessian(
    objective: Objective, point: Point, gradient: Gradient, s: Floats, left_out: Integers
) -> tuple[Floats | None, str]:
    """By central differences of the gradient. On failure, the name of the parameter concerned."""
    free = objective.free
    vector = free.vector(point.values)
    steps = np.minimum(STEP_IN_STANDARD_ERRORS / np.sqrt(np.diag(s) + 1e-200), 0.01 * free.sizes(vector))
    falls, rises = (np.minimum(steps, 0.05 * room) for room in free.room(vector))
    is_cramped = np.minimum(falls, rises) < 0.1 * np.maximum(falls, rises)  # by a bound, and so all but one-sided
    is_cramped[free.theta_count :] = False
    falls, rises = (np.where(is_cramped, side, np.minimum(falls, rises)) for side in (falls, rises))
    steps, rows = (falls + rises) / 2, []
    for number, unit in enumerate(np.eye(len(free))):
        slopes = []
        for signed in unit * rises, -unit * falls:
            values = free.values(vector + signed, point.values)
            moved = objective.moved(point, gradient, values, signed, MODE_TOLERANCE)
            found = objective.gradient(_without(left_out, moved)) if moved and steps[number] > 0 else None
            if found is None:
                return None, free.names[number]
            slopes.append(found.total)
        rows.append((slopes[0] - slopes[1]) / (4 * steps[number]))
    # Each element comes from two rows. The row with the smaller step for its parameter's scale is the noisier.
    hessian, weights = np.array(rows), (steps**2 * (np.diag(s) + 1e-200))[:, None]
    return (weights * hessian + (weights * hessian).T) / (weights + weights.T), ""


def _without(subjects: Integers, point: Point) -> Point:
    weights = point.weights.copy()
    weights[:, subjects] = 0
    return replace(point, weights=weights)


def weakly_determined(matrix: Floats, names: Sequence[str], least: float = SMALLEST_EIGENVALUE) -> str:
    """The parameters behind a matrix's lack of positive definiteness, or ""."""
    diagonal = np.diag(matrix)
    culprits = ~(diagonal > 0)
    if not culprits.any():
        values, vectors = np.linalg.eigh(matrix / np.sqrt(np.outer(diagonal, diagonal)))
        loadings = np.abs(vectors[:, values < least])
        culprits = (loadings > 0.4 * loadings.max(axis=0, initial=0)).any(axis=1)
    return ", ".join(name for name, is_culprit in zip(names, culprits, strict=True) if is_culprit)
