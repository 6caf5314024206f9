"""The engine's passes over the subjects, set up for one estimation step and one set of parameters at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmpy.compiler.vocabulary import Purpose, Request
from nmpy.data.dataset import Dataset
from nmpy.engine.evaluator import Evaluator
from nmpy.engine.structures import Approximation, Task
from nmpy.estimation.free_parameters import FreeParameters
from nmpy.estimation.matrices import symmetric
from nmpy.model.model import Model
from nmpy.model.tasks import Estimation
from nmpy.model.values import Flags, Floats, Values
from nmpy.syntax.diagnostics import mistake
from nmpy.syntax.walk import targets

RELATIVE_STEP = 1e-7


@dataclass(frozen=True, eq=False)
class Modes:
    """For each subject of one subpopulation. Symmetric matrices are lower triangles by rows."""

    objectives: Floats  # l + log det H, with the mixture's term but without log det OMEGA
    mixture_terms: Floats
    etas: Floats  # under FO, those of the linearised model
    hessians: Floats
    corrections: Floats


@dataclass(frozen=True, eq=False)
class Slopes:
    gradients: Floats  # (subject or record, differenced parameter), with the density of the etas held fixed
    mode_weights: Floats
    mode_slopes: Floats  # (subject, differenced parameter, eta)
    inverse_hessians: Floats
    information: Floats  # for each subject a triangle over the differenced parameters; empty unless asked for


class Likelihood:
    def __init__(
        self, model: Model, dataset: Dataset, step: Estimation, approximation: Approximation, order: int, threads: int
    ) -> None:
        self.free, self.approximation = FreeParameters(model), approximation
        correlated = "L2" in dataset.columns
        self.evaluator = Evaluator(
            model, dataset, Request(Purpose.ESTIMATION, order, step.response, slopes=correlated), threads
        )
        layout, program = self.evaluator.layout, self.evaluator.program
        self.interaction = step.interaction and approximation is not Approximation.FIRST_ORDER
        self.subject_count, self.eta_count = dataset.subject_count, layout.eta_count
        self.lower_triangle = np.tri(self.eta_count, dtype=bool)
        self._active_block = np.ix_(self.evaluator.active, self.evaluator.active)
        self.reads_leftovers = False
        if layout.starts["truncation"] >= 0 and program.variance_is_random and not self.interaction:
            limit = next(t for t in targets(model.code.pred + model.code.error) if t.name in ("YLO", "YUP"))
            raise mistake(f"{limit.name} needs INTERACTION where the variance depends on etas", limit.span)
        owners = np.array([self.free.owner(place) for place in layout.parameters], dtype=np.int64)
        self.differenced = np.unique(owners[owners >= 0])
        self._moved = self.differenced[:, None] == owners  # (difference, position in the model's parameters)
        reached = self._moved @ program.reach.records
        needs_all = correlated or (program.variance_is_random and not self.interaction) or not model.population
        needs_all |= approximation is Approximation.FIRST_ORDER and self.eta_count > 0
        reaches_most = reached[:, program.record_kinds[dataset.observed]].sum(axis=1) > 0.6 * dataset.observed.sum()
        self.evaluator.job.set(
            approximation=approximation,
            interaction=self.interaction,
            parameter_count=len(owners),
            difference_count=len(self.differenced),
            record_kinds=program.record_kinds,
            kind_count=reached.shape[1],
            reached_kinds=reached.astype(np.int64, order="C"),
            reaches_all=(needs_all | reaches_most).astype(np.int64),
            reaches_amounts=(self._moved @ program.reach.amounts).astype(np.int64),
            variance_at=layout.starts["variance"],
            slopes_at=layout.starts["slopes"],
            epsilon_count=layout.lengths["slopes"],
            truncation_at=layout.starts["truncation"],
            is_likelihood_at=layout.starts["is_likelihood"],
            variance_is_random=program.variance_is_random,
            correlated=correlated and layout.starts["slopes"] >= 0,
            by_record=not model.population,
        )

    def omega(self, values: Values) -> Floats:
        return values.omega[self._active_block]

    def symmetric(self, triangles: Floats) -> Floats:
        return symmetric(triangles, self.eta_count)

    def parameters(self, values: Values, subpopulation: int) -> Floats:
        return self.evaluator.parameters(values, {"MIXNUM": subpopulation + 1})

    def _run(self, task: Task, values: Values, parameter_sets: Floats, **fields: Any) -> bool:
        count = self.evaluator.layout.carried_count
        leftovers = np.zeros((len(parameter_sets), self.subject_count, count) if self.reads_leftovers else count)
        for number, parameters in enumerate(parameter_sets if self.reads_leftovers else ()):
            at_zero = np.zeros((self.subject_count, self.eta_count))
            leftovers[number, 1:] = self.evaluator.predict(parameters, at_zero).leftovers[:-1]
        return self.evaluator.run(
            task,
            parameter_sets=parameter_sets,
            precision=np.linalg.inv(self.omega(values))[self.lower_triangle],
            leftovers=leftovers,
            leftover_subject_stride=count * self.reads_leftovers,
            leftover_set_stride=self.subject_count * count * self.reads_leftovers,
            rehearse=self.reads_leftovers and self.approximation is not Approximation.FIRST_ORDER,
            **fields,
        )

    def deviances(self, values: Values, subpopulation: int, etas: Floats) -> Floats:
        """l plus the mixture's term for etas with axes (subject, sample, eta); infinite where the model fails."""
        deviances, mixture_terms = np.full(etas.shape[:2], np.inf), np.zeros(self.subject_count)
        sets = self.parameters(values, subpopulation)[None]
        starts = {"eta_starts": np.ascontiguousarray(etas), "start_count": etas.shape[1]}
        self._run(Task.DEVIANCE, values, sets, objectives=deviances, mixture_terms=mixture_terms, **starts)
        deviances += mixture_terms[:, None]
        return np.asarray(deviances)

    def notice_leftovers(self, values: Values, etas: Floats) -> bool:
        """Whether the model turns out to read what another evaluation left in its variables, and is now run so."""
        if self.reads_leftovers or not self.evaluator.layout.carried_count:
            return False
        self.evaluator.set_precise(False)
        alone = [self.deviances(values, k, own[:, None]) for k, own in enumerate(etas)]
        self.reads_leftovers = True
        after_others = [self.deviances(values, k, own[:, None]) for k, own in enumerate(etas)]
        self.reads_leftovers = not np.array_equal(alone, after_others)
        return self.reads_leftovers

    def modes(
        self, values: Values, subpopulation: int, starts: Floats, tolerance: float, corrections: Floats | None = None
    ) -> Modes | None:
        """None if any subject fails. With `corrections`, a good first start will do."""
        found = self.modes_of(np.ones(self.subject_count, bool), values, subpopulation, starts, tolerance, corrections)
        return None if self.evaluator.statuses.any() else found

    def modes_of(
        self,
        subjects: Flags,
        values: Values,
        subpopulation: int,
        starts: Floats,
        tolerance: float,
        corrections: Floats | None = None,
    ) -> Modes:
        """Searches from the best of `starts` (subject, start, eta). The objective is infinite for all other subjects,
        and for those that fail.
        """
        count, n = self.subject_count, self.eta_count
        pairs = np.zeros((count, n * (n + 1) // 2))
        corrected = pairs + (0 if corrections is None else corrections)
        found = Modes(np.full(count, np.inf), np.zeros(count), np.zeros((count, n)), pairs, corrected)
        self._run(
            Task.MODE,
            values,
            self.parameters(values, subpopulation)[None],
            tolerance=tolerance,
            passed_over=1 - subjects.astype(np.int64),
            eta_starts=np.ascontiguousarray(starts),
            start_count=starts.shape[1],
            first_start_may_do=corrections is not None,
            objectives=found.objectives,
            mixture_terms=found.mixture_terms,
            modes=found.etas,
            hessians=found.hessians,
            corrections=found.corrections,
        )
        found.objectives[self.evaluator.statuses != 0] = np.inf
        return found

    def modes_without_interaction(self, values: Values, subpopulation: int, only: Flags) -> Floats:
        """With the variances fixed, the etas can take a prediction through 0, where a proportional error forbids it."""
        self.evaluator.job.set(interaction=False)
        found = self.modes_of(only, values, subpopulation, np.zeros((self.subject_count, 1, self.eta_count)), 1e-3)
        self.evaluator.job.set(interaction=self.interaction)
        return found.etas

    def _eta_sizes(self, values: Values, modes: Modes) -> Floats:
        """Standard deviations, kept from 0.1 to 10 as suits a logarithm, unless the data show another unit."""
        omega, n = self.omega(values), np.arange(self.eta_count)
        information = np.abs(modes.hessians[:, n * (n + 3) // 2] - np.diag(np.linalg.inv(omega)))
        resolutions = np.mean((information + 1e-200) ** 0.25, axis=0) ** -2  # a mean that outliers hardly move
        least, most = np.minimum(0.1, 1e3 * resolutions), np.maximum(10, resolutions)
        return np.asarray(np.clip(np.sqrt(np.diag(omega)), least, most))

    def slopes(self, values: Values, subpopulation: int, modes: Modes, information: bool = False) -> Slopes | None:
        """It also brings `modes.corrections` up to date."""
        vector, count, n = self.free.vector(values), self.subject_count, self.eta_count
        sizes, (below, above) = RELATIVE_STEP * self.free.sizes(vector), self.free.room(vector)
        forward = np.where((above > 2 * sizes) | (above > below), sizes, -sizes)[self.differenced]
        base, width = self.parameters(values, subpopulation), len(self.differenced)
        units = count if self.evaluator.model.population else self.evaluator.dataset.record_count
        found = Slopes(
            np.zeros((units, width)),
            np.zeros((count, n)),
            np.zeros((count, width, n)),
            np.zeros((count, n, n)),
            np.zeros((count, information * width * (width + 1) // 2)),
        )
        eta_sizes = self._eta_sizes(values, modes)
        for sign in 1, -1:
            succeeded = self._run(
                Task.GRADIENT,
                values,
                np.vstack([base, base + sign * forward[:, None] * self._moved]),
                differences=sign * forward,
                eta_differences=sign * RELATIVE_STEP * eta_sizes,
                modes=modes.etas,
                corrections=modes.corrections,
                gradients=found.gradients,
                mode_weights=found.mode_weights,
                mode_slopes=found.mode_slopes,
                inverse_hessians=found.inverse_hessians,
                wants_information=information,
                information=found.information,
            )
            if succeeded:
                return found
        return None
