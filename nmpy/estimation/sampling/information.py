"""The R matrix from the samples, by the identity of Louis (1982). Over each subject's conditional distribution,

d2 O / dp2 = E[d2 l / dp2] - Var[dl/dp] / 2

The derivatives of l run along the paths, and are the sum of those of the data's deviance and of the etas' density.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from nmpy.estimation.matrices import outer, trace_products, transposed
from nmpy.estimation.prior import penalty
from nmpy.estimation.sampling.cloud import Cloud
from nmpy.estimation.sampling.integrand import Paths
from nmpy.model.values import Floats, Integers

STEP_IN_STANDARD_ERRORS, LONGEST_STEP, ANALYTIC_STEP = 0.1, 0.01, 1e-5


def sample_scores(cloud: Cloud, paths: Paths) -> tuple[Floats, Floats]:
    """Each subject's mean of dl/dp, and the sum of their variances."""
    integrand, shares = cloud.integrand, cloud.shares * cloud.posterior.weights[:, :, None]
    slopes = {number: cloud.data_slopes(paths, number) for number in paths.differenced}
    count = len(integrand.free)
    means, variance = np.zeros((shares.shape[1], count)), np.zeros((count, count))
    for subject in range(len(means)):  # one at a time, because all the samples' scores would fill the memory
        etas, own = cloud.etas[:, subject], shares[:, subject].reshape(-1)
        scores = integrand.density_scores(cloud.values, paths.shifts[:, subject, None], etas, outer(etas))
        for number, slope in slopes.items():
            scores[:, :, number] += slope[:, subject]
        scores = scores.reshape(-1, count)
        means[subject] = own @ scores
        variance += (own * (scores - means[subject]).T) @ (scores - means[subject])
    return means, variance


def missed_variance(cloud: Cloud) -> Floats:
    """The rule's error in the variance of OMEGA's scores, where the etas are normal and that variance is known.

    R is a small difference of large terms for an eta that the data say little about, so this error would swamp it.
    """
    integrand, weights, precision = cloud.integrand, cloud.posterior.weights, cloud.integrand.precision(cloud.values)
    spreads = precision @ cloud.roots @ transposed(cloud.roots) @ precision
    missed, n = 2 * trace_products(weights, spreads, integrand.omega_directions), len(precision)
    for at in np.ndindex(weights.shape):
        squares = outer((cloud.etas[at] - cloud.centres[at]) @ precision) - spreads[at]
        scores = squares.reshape(-1, n * n) @ integrand.omega_directions.reshape(n * n, -1)
        missed -= (weights[at] * cloud.normal_shares[at[1]] * scores.T) @ scores
    return missed


def expected_hessian(cloud: Cloud, small: Cloud, paths: Paths, s: Floats) -> Floats:
    """E[d2 l / dp2], with the prior's. The data's part costs a pass for each pair, so it comes from a small cloud."""
    free = cloud.integrand.free
    vector = free.vector(cloud.values)
    free.widen_sizes(vector, s)
    steps = np.minimum(STEP_IN_STANDARD_ERRORS / np.sqrt(np.diag(s) + 1e-200), LONGEST_STEP * free.sizes(vector))
    steps = np.minimum(steps, 0.2 * np.minimum(*free.room(vector)))
    shares = small.shares * small.posterior.weights[:, :, None]
    data = _second_differences(
        lambda change: np.sum(shares * small.data_changes(paths, change)), steps, paths.differenced
    )
    return data + _density_hessian(cloud, paths) + _reference_curvature(cloud, paths, steps)


def _density_hessian(cloud: Cloud, paths: Paths) -> Floats:
    integrand, posterior = cloud.integrand, cloud.posterior

    def gradient(change: Floats) -> Floats:
        values, means = integrand.moved(cloud.values, change), posterior.means + change @ paths.shifts
        scores = integrand.density_scores(values, paths.shifts, means, posterior.covariances + outer(means))
        return np.tensordot(posterior.weights, scores) + penalty(integrand.prior, integrand.free, values).gradient

    changes = np.diag(integrand.steps(cloud.values, ANALYTIC_STEP))
    hessian = np.array([(gradient(change) - gradient(-change)) / (2 * change.sum()) for change in changes])
    return np.asarray((hessian + hessian.T) / 2)


def _reference_curvature(cloud: Cloud, paths: Paths, steps: Floats) -> Floats:
    """Where MU is not linear in theta the path bends, which adds -2 eta' P d2 MU / dp dq."""
    integrand, posterior = cloud.integrand, cloud.posterior
    pulls = -2 * posterior.weights[:, :, None] * posterior.means @ integrand.precision(cloud.values)
    mus = integrand.mus(cloud.values, cloud.point)

    def rise(change: Floats) -> float:
        return float(np.sum(pulls * (integrand.mus(integrand.moved(cloud.values, change), cloud.point) - mus)))

    thetas = np.diag(steps)[: integrand.free.theta_count * paths.referenced.any()]
    moving = np.flatnonzero([rise(change) for change in thetas])
    return np.asarray(_second_differences(rise, steps, moving) * (paths.referenced[:, None] | paths.referenced))


def _second_differences(rise: Callable[[Floats], float], steps: Floats, numbers: Integers) -> Floats:
    """The Hessian, among some of the parameters, of a function that is 0 for no change."""
    changes, bends = np.diag(steps), np.zeros((len(steps),) * 2)
    for i in numbers:
        bends[i, i] = rise(changes[i]) + rise(-changes[i])
    for i, j in combinations(numbers, 2):
        both = changes[i] + changes[j]
        bends[i, j] = bends[j, i] = (rise(both) + rise(-both) - bends[i, i] - bends[j, j]) / 2
    return bends / np.maximum(outer(steps), 1e-300)
