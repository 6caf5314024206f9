"""A compiled model with its data and memory, on which the engine runs passes over the subjects."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import current_thread, main_thread
from typing import Any

import numpy as np

from nmpy.compiler.graph import Place, Space
from nmpy.compiler.program import compile_program
from nmpy.compiler.vocabulary import Request, active_etas
from nmpy.data.dataset import Dataset
from nmpy.engine.library import entry_point
from nmpy.engine.structures import Job, Route, Task
from nmpy.engine.workspace import make_worker
from nmpy.model.model import Model
from nmpy.model.values import Floats, Integers, Values

MOST_STEPS = 1_000_000  # of the solver, between two events
LOOSE_TOLERANCE, TIGHT_TOLERANCE, TIGHTEST_TOLERANCE = 1e-6, 1e-9, 1e-11
_SHORT_PASS = 0.05  # seconds


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="nmpy")  # threads start only as they are needed


def covariance_root(matrix: Floats) -> Floats:
    """The Cholesky factor of a matrix in which some variances may be 0."""
    varying = np.ix_(*[np.flatnonzero(np.diag(matrix))] * 2)
    root = np.zeros_like(matrix)
    root[varying] = np.linalg.cholesky(matrix[varying])
    return root


class Evaluator:
    """Results do not depend on the number of threads, because each subject's are worked out alone."""

    def __init__(self, model: Model, dataset: Dataset, request: Request, threads: int = 1) -> None:
        self.model, self.dataset, self.request = model, dataset, request
        self.program = compile_program(model, dataset, request)
        self.layout = self.program.layout
        self.active = np.array(active_etas(model), dtype=np.int64)
        self.rows = np.column_stack([self.program.records[place.name] for place in self.layout.columns])
        self.statuses, self.failed_records = np.zeros((2, dataset.subject_count), dtype=np.int64)
        self._next_subject = np.zeros(1, dtype=np.int64)
        self.job = Job(
            subject_count=dataset.subject_count,
            next_subject=self._next_subject,
            statuses=self.statuses,
            failed_records=self.failed_records,
            leftovers=np.zeros(self.layout.carried_count),
        )
        count = max(1, min(threads, dataset.subject_count))
        self._workers = [make_worker(self.program, self.rows, self.job) for _ in range(count)]
        self._serve, self._short_tasks = entry_point(), set[Task]()
        self._set_patience(True, MOST_STEPS)
        is_ode = self._workers[0].kept("solver").get("route") == Route.ODE
        self._loosest_tolerance = LOOSE_TOLERANCE if is_ode else TIGHT_TOLERANCE
        self.set_precise(True)

    def set_precise(self, precise: bool) -> None:
        """Results are as precise as TOL asks. A search needs less, since it differences on a fixed set of steps."""
        kinetics = self.model.kinetics
        asked = max(10.0**-kinetics.relative_digits, TIGHTEST_TOLERANCE) if kinetics and precise else 1.0
        for worker in self._workers:
            worker.kept("solver").set(relative_tolerance=min(asked, self._loosest_tolerance))

    def tighten(self) -> bool:
        """Solves differential equations more precisely from now on, if there are any and that has not been done."""
        before, self._loosest_tolerance = self._loosest_tolerance, TIGHT_TOLERANCE
        return before > TIGHT_TOLERANCE

    @contextmanager
    def tentative(self) -> Iterator[None]:
        """A trial that may be hopeless ends at the first failure, and gets little more work than others took."""
        solvers = [worker.kept("solver") for worker in self._workers]
        usual = max(solver.get("longest_integration") for solver in solvers)
        self._set_patience(False, min(20 * usual + 2000, MOST_STEPS))
        try:
            yield
        finally:
            self._set_patience(True, MOST_STEPS)
            for solver in solvers:
                solver.set(longest_integration=usual)

    def _set_patience(self, patient: bool, steps: int) -> None:
        self.job.set(stops_at_failure=not patient)
        for worker in self._workers:
            worker.kept("solver").set(most_steps=steps)

    def column(self, name: str, *subscripts: int) -> Floats | None:
        """A view of a column, to read or fill in; None if the model does not use it."""
        place = Place(Space.ROW, name, subscripts)
        return self.rows[:, self.layout.columns.index(place)] if place in self.layout.columns else None

    def set_column(self, values: Floats | Integers, name: str, *subscripts: int) -> None:
        if (column := self.column(name, *subscripts)) is not None:
            column[:] = values

    def parameters(self, values: Values, counters: Mapping[str, float] | None = None) -> Floats:
        """The vector that the compiled model reads. `counters` has values for names such as MIXNUM and IREP."""
        known: dict[str, Any] = {"THETA": values.theta, "OMEGA": values.omega, "SIGMA": values.sigma}
        known |= {"NINDR": self.dataset.subject_count, "MIXNUM": 1, "NPROB": 1, "IPROB": 1, **(counters or {})}
        vector = np.zeros(len(self.layout.parameters))
        for position, (_, name, subscripts) in enumerate(self.layout.parameters):
            if name.endswith(" root") and name not in known:
                known[name] = covariance_root(known[name.removesuffix(" root")])
            vector[position] = known[name][tuple(i - 1 for i in subscripts)] if subscripts else known.get(name, 0)
        return vector

    def run(self, task: Task, in_order: bool = False, **fields: Any) -> bool:
        """Whether every subject could be evaluated. In order, each subject sees what the one before it left."""
        self.job.set(task=task, in_order=in_order, **fields)
        self._next_subject[0] = self.statuses[:] = 0
        if in_order:
            self._workers[0].kept("solver").kept("carried")[: self.layout.carried_count] = 0
        self._serve_all(task, [worker.address for worker in self._workers[: 1 if in_order else None]])
        return not self.statuses.any()

    def _serve_all(self, task: Task, workers: list[int]) -> None:
        """Ctrl-C cannot reach machine code, so the main thread only waits unless the pass is known to be short."""
        own = task in self._short_tasks or current_thread() is not main_thread()
        started, running = time.perf_counter(), [_pool().submit(self._serve, worker) for worker in workers[own:]]
        try:
            if own:
                self._serve(workers[0])
            while running and wait(running, _SHORT_PASS).not_done:
                pass
        finally:
            self._next_subject[0] = self.dataset.subject_count  # if interrupted, no further subject starts
            wait(running)
        (self._short_tasks.add if time.perf_counter() - started < _SHORT_PASS else self._short_tasks.discard)(task)

    def predict(
        self, parameters: Floats, etas: Floats, seeds: Integers | None = None, independent: bool = False
    ) -> "Predictions":
        """`etas` has a column for each of the active etas. The caller checks `statuses`.

        `independent` says that no subject reads what the one before it left in the model's variables.
        """
        results = np.zeros((self.dataset.record_count, self.layout.result_size))
        leftovers = np.zeros((self.dataset.subject_count, self.layout.carried_count))
        self.run(
            Task.PREDICT,
            in_order=self.layout.carried_count > 0 and not independent,
            parameter_sets=parameters,
            eta_starts=np.ascontiguousarray(etas),
            results=results,
            final_leftovers=leftovers,
            seeds=0 if seeds is None else seeds,
            seed_count=0 if seeds is None else seeds.shape[1],
        )
        return Predictions(self, results, leftovers)


class Predictions:
    """Each record's results."""

    def __init__(self, evaluator: Evaluator, results: Floats, leftovers: Floats) -> None:
        self._layout, self._items, self._results = evaluator.layout, evaluator.request.items, results
        self.leftovers = leftovers

    def jet(self, name: str, index: int = 1) -> Floats:
        """A result and what follows it, with one row for each record; zeros if the model has no such result."""
        if self._layout.starts[name] < 0:
            return np.zeros((len(self._results), 1 + self._layout.eta_count))
        return self._results[:, self._layout.offset(Place(Space.TARGET, name, (index,))) :]

    def value(self, name: str, index: int = 1) -> Floats:
        return self.jet(name, index)[:, 0]

    def gradient(self, name: str, index: int = 1) -> Floats:
        """The derivatives in the active etas."""
        return self.jet(name, index)[:, 1 : 1 + self._layout.eta_count]

    def item(self, name: str) -> Floats:
        return self.value("items", self._items.index(name) + 1)
