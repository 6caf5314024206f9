"""Carries out one $ESTIMATION record."""

import time
from dataclasses import replace

import numpy as np

from nmpy.compiler.vocabulary import active_etas
from nmpy.data.dataset import Dataset
from nmpy.engine.structures import Approximation
from nmpy.estimation.blas import one_blas_thread
from nmpy.estimation.boundaries import near_boundary
from nmpy.estimation.covariance import covariance_step
from nmpy.estimation.given_etas import at_given_etas, without_searches
from nmpy.estimation.mode_search import ModeSearch
from nmpy.estimation.moved_jumps import moved_jumps
from nmpy.estimation.objective import Objective, Point
from nmpy.estimation.outcome import Estimate, Progress, Termination, Uncertainty
from nmpy.estimation.search import Found, Search
from nmpy.estimation.summary import impossible_records, population_statistics, subject_results
from nmpy.model.model import Model
from nmpy.model.tasks import Covariance, Estimation, Method
from nmpy.model.values import Floats, Integers, Values
from nmpy.syntax.diagnostics import mistake

APPROXIMATIONS = {
    Method.FO: Approximation.FIRST_ORDER,
    Method.FOCE: Approximation.CONDITIONAL,
    Method.LAPLACE: Approximation.LAPLACE,
}


@one_blas_thread()
def estimate(
    model: Model,
    dataset: Dataset,
    step: Estimation,
    start: Values,
    *,
    previous: Estimate | None = None,
    starting_etas: Floats | None = None,
    covariance: Covariance | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Estimate:
    """`starting_etas` has a row for each subject. Like those of `previous`, they count only under MCETA."""
    started = time.perf_counter()
    dataset = estimation_records(dataset)
    given = starting_etas if previous is None else previous.subjects.etas
    if fixes_etas := step.final_etas == 2 and bool(active_etas(model)):
        step, covariance = without_searches(step, given), None
    if not (dataset.observed.any() or step.only_evaluates or model.prior):
        hint = "check MDV, EVID and the filters of $DATA; MAXEVAL=0 gives predictions alone"
        raise mistake(f"{dataset.file} has no observations to fit", step.span, hint)
    if step.method not in APPROXIMATIONS and active_etas(model):
        from nmpy.estimation.sampling.step import SamplingStep

        return SamplingStep(model, dataset, step, threads, progress).run(start, given, covariance)
    if step.method not in APPROXIMATIONS:  # without etas, every method has the same objective
        exact = replace(step, method=Method.LAPLACE, max_evaluations=0 if step.only_evaluates else None)
        result = estimate(model, dataset, exact, start, covariance=covariance, threads=threads, progress=progress)
        return replace(result, step=step)
    objective = Objective(model, dataset, step, APPROXIMATIONS[step.method], threads)
    objective.likelihood.notice_leftovers(start, objective.zeros[:, :, 0])
    modes = ModeSearch(objective, step, given)
    if fixes_etas and given is not None:
        point, messages = at_given_etas(objective, start, given)
    else:
        point, messages = objective.required_at(start, modes.cold_starts(start)), []
    search = Search(objective, step, progress)
    found = Found(point, Termination.EVALUATED, np.full(1, np.nan), np.zeros(0))
    if not step.only_evaluates and len(objective.free):
        found, messages = modes.run(search, point)
        messages += _unsettled(objective, found) + moved_jumps(objective.likelihood, found.point, objective.conditional)
    point = found.point
    conditional = point if objective.conditional else _post_hoc(model, dataset, step, point, threads)
    subjects = subject_results(objective.likelihood, point, conditional)
    shrinkage, normal_observations = population_statistics(objective.likelihood, point.values, subjects, step)
    result = Estimate(
        step,
        point.values,
        point.ofv,
        found.termination,
        float(found.digits.min()),
        tuple(search.iterations),
        subjects,
        shrinkage,
        near_boundary(objective.free, start, point.values, step) if search.iterations else (),
        normal_observations,
        (*messages, *impossible_records(objective.likelihood, point.values, subjects)),
        time.perf_counter() - started,
    )
    if covariance is None or not len(objective.free):
        return result
    return replace(result, uncertainty=_uncertainty(objective, point, result, covariance, modes.held_back))


def estimation_records(dataset: Dataset) -> Dataset:
    """Without the records that MDV=100 or 101 keeps out of the estimation, unless a subject has no others."""
    kept = dataset.columns["MDV"] < 100
    if kept.all():
        return dataset
    kept[dataset.starts[:-1][np.add.reduceat(kept, dataset.starts[:-1]) == 0]] = True
    return dataset.only(kept)


def _post_hoc(model: Model, dataset: Dataset, step: Estimation, point: Point, threads: int) -> Point | None:
    if not step.posthoc:
        return None
    objective = Objective(model, dataset, step, Approximation.CONDITIONAL, threads)
    objective.likelihood.notice_leftovers(point.values, objective.zeros[:, :, 0])
    return objective.required_at(point.values, objective.zeros)


def _unsettled(objective: Objective, found: Found) -> list[str]:
    if found.termination in (Termination.CONVERGED, Termination.EVALUATED):
        return []
    worst = [objective.free.names[i] for i in np.argsort(found.digits)[:5] if found.digits[i] < 2]
    return [f"The search {found.termination.value}. Least settled: {', '.join(worst)}."] * bool(worst)


def _uncertainty(
    objective: Objective, point: Point, result: Estimate, options: Covariance, left_out: Integers
) -> Uncertainty:
    obstacle = ""
    if result.termination in (Termination.STALLED, Termination.OUT_OF_EVALUATIONS):
        obstacle = "the search did not converge"
    elif result.near_boundary:
        obstacle = f"of estimates near a boundary: {', '.join(result.near_boundary)}"
    if obstacle and not options.unconditional:
        return Uncertainty(None, None, None, "", f"it was skipped because {obstacle}; UNCONDITIONAL forces it", 0.0)
    return covariance_step(objective, point, options, left_out)
