"""The objective function of FO, FOCE and Laplace, and its gradient in the estimated parameters:

OFV = sum_i -2 log sum_k exp(-O_ik / 2) + prior,   O_ik = l + log det H + log det OMEGA - 2 log P_k
"""

from dataclasses import dataclass, fields

import numpy as np

from nmpy.data.dataset import Dataset
from nmpy.engine.faults import failure, is_fatal
from nmpy.engine.structures import Approximation
from nmpy.estimation.likelihood import Likelihood, Modes, Slopes
from nmpy.estimation.matrices import correlations, sum_of_likelihoods, symmetric, trace_products
from nmpy.estimation.prior import Penalty, penalty
from nmpy.model.model import Model
from nmpy.model.tasks import Estimation
from nmpy.model.values import Flags, Floats, Values
from nmpy.syntax.diagnostics import Diagnostic, RunError

# Bounds on Newton's decrement in the search for the etas. log det H is of first order in their error.
SEARCH_TOLERANCE, FINAL_TOLERANCE = 1e-9, 1e-18
LARGEST_INFORMATION = 1e8  # subjects times parameters squared, which bounds the memory for the subjects' information


@dataclass(frozen=True, eq=False)
class Point:
    values: Values
    modes: tuple[Modes, ...]  # by subpopulation
    objectives: Floats  # O_ik, with axes (subpopulation, subject)
    weights: Floats
    subject_ofv: Floats
    prior: Penalty

    @property
    def ofv(self) -> float:
        return float(self.subject_ofv.sum()) + self.prior.value

    @property
    def etas(self) -> Floats:
        return np.array([modes.etas for modes in self.modes])


@dataclass(frozen=True, eq=False)
class Gradient:
    by_subject: Floats  # (subject, parameter); for single-subject data, by record
    total: Floats  # with the prior's
    mode_slopes: Floats  # d eta / d parameter, with axes (subpopulation, subject, parameter, eta)
    information: Floats | None  # the expected Hessian of the OFV, without the prior's


class Objective:
    def __init__(
        self, model: Model, dataset: Dataset, step: Estimation, approximation: Approximation, threads: int
    ) -> None:
        order = 2 if approximation is Approximation.LAPLACE else 1
        self.likelihood = Likelihood(model, dataset, step, approximation, order, threads)
        self.free, self.evaluator = self.likelihood.free, self.likelihood.evaluator
        self.conditional = approximation is not Approximation.FIRST_ORDER
        self.subpopulations = range(max(model.subpopulations, 1))
        self.zeros = np.zeros((len(self.subpopulations), dataset.subject_count, 1, self.likelihood.eta_count))
        self.can_afford_information = dataset.subject_count * len(self.free) ** 2 <= LARGEST_INFORMATION
        self.evaluations = 0
        self._least_curvature = 0.0
        self._prior = model.prior if step.use_prior else None
        self.omega_directions = self.free.directions("OMEGA", self.evaluator.active)

    def starts_at(self, etas: Floats) -> Floats:
        """From a row of all the etas for each subject."""
        return self.zeros + etas[..., None, self.evaluator.active]

    def at(
        self, values: Values, starts: Floats, tolerance: float = SEARCH_TOLERANCE, near: Point | None = None
    ) -> Point | None:
        """None where the model cannot be evaluated. `starts` has axes (subpopulation, subject, start, eta)."""
        self.evaluations += 1
        if not np.isfinite(values.flat()).all() or _is_singular(self.likelihood.omega(values)):
            return None
        modes = []
        for k in self.subpopulations:
            own = starts[k] if self.conditional else self.zeros[k]
            found = self.likelihood.modes(values, k, own, tolerance, near.modes[k].corrections if near else None)
            if found is None and is_fatal(self.evaluator):
                raise failure(self.evaluator, values)
            if found is None:
                return None
            modes.append(found)
        return self._point(values, tuple(modes))

    def required_at(self, values: Values, starts: Floats) -> Point:
        if _is_singular(self.likelihood.omega(values)):
            hint = "look for a correlation of 1, or a variance that should be 0 FIX"
            raise RunError(Diagnostic("OMEGA is singular to the precision of the arithmetic", hint=hint))
        self.evaluator.set_precise(False)
        point = self.at(values, starts, SEARCH_TOLERANCE)
        if point is None:
            raise failure(self.evaluator, values)
        return self.polished(point)

    def polished(self, point: Point) -> Point:
        """The same point, with the etas and the differential equations solved to full precision."""
        self.evaluator.set_precise(True)
        return self.at(point.values, point.etas[:, :, None], FINAL_TOLERANCE, point) or point

    def moved(self, point: Point, gradient: Gradient, values: Values, change: Floats, tolerance: float) -> Point | None:
        """The objective near a point, from etas extrapolated along a change of the parameters."""
        guesses = point.etas + change @ gradient.mode_slopes
        starts = np.stack([guesses, point.etas, self.zeros[:, :, 0]], axis=2)
        with self.evaluator.tentative():
            return self.at(values, starts, tolerance, point)

    def guard_against_pits(self, least_curvature: float) -> None:
        """Adds a barrier where a subject's curvature in eta falls below this share of OMEGA's. 0 removes it."""
        self._least_curvature = least_curvature
        self.evaluator.job.set(least_curvature=least_curvature)

    def held_back(self, point: Point) -> Flags:
        """The subjects on which the barrier acts."""
        flatness = np.max([self._flatness(point.values, modes) for modes in point.modes], axis=0)
        return np.asarray(flatness * self._least_curvature > 1)

    def _flatness(self, values: Values, modes: Modes) -> Floats:
        inverses = np.linalg.inv(self.likelihood.symmetric(modes.hessians))
        traces: Floats = (inverses * np.linalg.inv(self.likelihood.omega(values))).sum(axis=(1, 2))
        return traces - self.likelihood.eta_count + 1

    def lower_of(self, first: Point, second: Point, by_deviance: bool = False) -> Point:
        """For each subject, the mode with the lower objective, or the lower l."""
        pairs = zip(first.modes, second.modes, strict=True)
        return self._point(first.values, tuple(self._lower_modes(a, b, by_deviance) for a, b in pairs))

    def explored(self, point: Point, subjects: Flags, starts: Floats) -> Point:
        """The point with any modes of lower l that searches from other starts find for some subjects."""
        modes = []
        for k, known in enumerate(point.modes):
            found = self.likelihood.modes_of(subjects, point.values, k, starts[k], SEARCH_TOLERANCE)
            modes.append(self._lower_modes(known, found, by_deviance=True))
        return self._point(point.values, tuple(modes))

    def _lower_modes(self, known: Modes, other: Modes, by_deviance: bool) -> Modes:
        gain = known.objectives - other.objectives
        if by_deviance:
            hessians = np.array([known.hessians, np.where(np.isfinite(gain)[:, None], other.hessians, known.hessians)])
            gain -= np.subtract(*np.linalg.slogdet(self.likelihood.symmetric(hessians))[1])
        pairs = ((getattr(known, field.name), getattr(other, field.name)) for field in fields(Modes))
        return Modes(*(np.ascontiguousarray(np.where(gain > 1e-6, y.T, x.T).T) for x, y in pairs))

    def _point(self, values: Values, modes: tuple[Modes, ...]) -> Point:
        objectives = np.array([found.objectives for found in modes])
        objectives += np.linalg.slogdet(self.likelihood.omega(values))[1]
        subject_ofv, weights = sum_of_likelihoods(objectives, 0)
        return Point(values, modes, objectives, weights, subject_ofv, penalty(self._prior, self.free, values))

    def gradient(self, point: Point, with_information: bool = False) -> Gradient | None:
        by_subject, mode_slopes, information = [], [], np.zeros((len(self.free), len(self.free)))
        for k, modes in enumerate(point.modes):
            slopes = self.likelihood.slopes(point.values, k, modes, with_information)
            if slopes is None:
                return None
            gradients, shifts = self._omega_terms(point.values, modes, slopes)
            gradients[:, self.likelihood.differenced] += slopes.gradients
            shifts[:, self.likelihood.differenced] += slopes.mode_slopes
            by_subject.append(point.weights[k][:, None] * gradients)
            mode_slopes.append(shifts)
            if with_information:
                information += self._information(point.values, modes, slopes, point.weights[k])
        summed = np.sum(by_subject, axis=0)
        return Gradient(
            summed,
            summed.sum(axis=0) + point.prior.gradient,
            np.array(mode_slopes),
            information if with_information else None,
        )

    def _information(self, values: Values, modes: Modes, slopes: Slopes, weights: Floats) -> Floats:
        """For OMEGA it is sum_i tr(W dOMEGA W dOMEGA), with W = P - P H^-1 P. The engine has the rest."""
        differenced, precision = self.likelihood.differenced, np.linalg.inv(self.likelihood.omega(values))
        w = precision - precision @ np.linalg.inv(self.likelihood.symmetric(modes.hessians)) @ precision
        information = trace_products(weights, w, self.omega_directions)
        information[np.ix_(differenced, differenced)] += 2 * symmetric(weights @ slopes.information, len(differenced))
        return information

    def _omega_terms(self, values: Values, modes: Modes, slopes: Slopes) -> tuple[Floats, Floats]:
        """With P = OMEGA^-1, and u and B as in the engine's gradient:

        dO = tr[(P - P (eta eta' + H^-1 - u eta') P) dOMEGA],   d eta = B^-1 P dOMEGA P eta
        """
        count, n, directions = self.likelihood.subject_count, self.likelihood.eta_count, self.omega_directions
        if not directions.any():
            return np.zeros((len(slopes.gradients), len(self.free))), np.zeros((count, len(self.free), n))
        precision = np.linalg.inv(self.likelihood.omega(values))
        moments = np.linalg.inv(self.likelihood.symmetric(modes.hessians))
        if self._least_curvature:  # the engine's barrier, through t = tr(H^-1 P) - n + 1
            flatness = np.maximum(self._flatness(values, modes), 1 / self._least_curvature)[:, None, None]
            moments += np.log(self._least_curvature * flatness) / flatness * (moments - moments @ precision @ moments)
        moments += (modes.etas - slopes.mode_weights)[:, :, None] * modes.etas[:, None, :]
        gradients = (precision - precision @ moments @ precision).reshape(count, -1) @ directions.reshape(n * n, -1)
        pushes = ((modes.etas @ precision) @ directions.reshape(n, -1)).reshape(count, n, -1)
        return gradients, np.swapaxes(slopes.inverse_hessians @ precision @ pushes, 1, 2).copy()


def _is_singular(omega: Floats) -> bool:
    return len(omega) > 0 and not np.linalg.cond(correlations(omega)) < 1e14
