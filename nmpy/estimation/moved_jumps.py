"""A check for etas that move a jump in $DES. NONMEM's derivatives leave that effect out, and so do nmpy's."""

import numpy as np

from nmpy.estimation.likelihood import Likelihood
from nmpy.estimation.objective import Point

STEP = 1e-2  # in standard deviations
LARGE_SHARE = 0.05


def moved_jumps(likelihood: Likelihood, point: Point, is_conditional: bool) -> list[str]:
    """Names the etas for which the slopes of Y lie well outside the range of its forward and backward differences."""
    evaluator, moving = likelihood.evaluator, set[int]()
    if not (evaluator.program.is_piecewise and evaluator.layout.order):
        return []
    deviations = np.sqrt(np.diag(likelihood.omega(point.values)))
    for k, etas in enumerate(point.etas * is_conditional):
        parameters = likelihood.parameters(point.values, k)
        centre = evaluator.predict(parameters, etas)
        y, slopes = centre.value("y"), centre.gradient("y").T
        for i, step in enumerate(np.diag(STEP * deviations)):
            above, below = (evaluator.predict(parameters, etas + sign * step).value("y") for sign in (1, -1))
            nearest = np.clip(slopes[i], *np.sort([above - y, y - below], axis=0) / step[i])
            if np.abs(slopes[i] - nearest).sum() > LARGE_SHARE * (np.abs(nearest) + 0.01 * np.abs(y)).sum():
                moving.add(int(evaluator.active[i]) + 1)
    return [
        f"A jump in $DES moves with {', '.join(f'ETA({number})' for number in sorted(moving))}. As in NONMEM, the "
        "derivatives leave that out, so that the estimates may be biased. Use ALAG, a duration or MTIME for its time, "
        "make it smooth, or fit with METHOD=IMP."
    ] * bool(moving)
