"""The parameters that are estimated, as one vector on their natural scale."""

from dataclasses import dataclass

import numpy as np

from nmpy.compiler.graph import Place
from nmpy.estimation.matrices import correlations
from nmpy.model.model import Model
from nmpy.model.values import Floats, Integers, Values, estimated


@dataclass(frozen=True, eq=False)
class FreeBlock:
    """An estimated block of OMEGA or SIGMA. `numbers` has each element's position in the vector, or -1 for a zero."""

    matrix: str
    numbers: Integers


class FreeParameters:
    def __init__(self, model: Model) -> None:
        self.initial = Values.initial(model)
        self.positions = np.flatnonzero(estimated(model))  # within `Values.flat`
        all_names = self.initial.names()
        self.names = [all_names[position] for position in self.positions]
        numbers = np.full(len(all_names), -1.0)
        numbers[self.positions] = np.arange(len(self.positions))
        shaped = self.initial.with_flat(numbers)
        self.blocks: list[FreeBlock] = []
        for name, blocks, matrix in ("SIGMA", model.sigma, shaped.sigma), ("OMEGA", model.omega, shaped.omega):
            start = 0
            for block in blocks:
                here, before = slice(start, start + block.size), slice(start - block.size, start)
                if block.same:
                    matrix[here, here] = matrix[before, before]
                elif not block.fixed:
                    self.blocks.append(FreeBlock(name, matrix[here, here].astype(np.int64)))
                start += block.size
        # For every parameter, SAME copies included, the position in the vector that holds its value, or -1.
        self.owners = {name: getattr(shaped, name.lower()).astype(np.int64) for name in ("THETA", "OMEGA", "SIGMA")}
        self._flat_owners = shaped.flat().astype(np.int64)
        thetas = [theta for theta in model.thetas if not theta.fixed]
        self.theta_count = len(thetas)
        self.lower, self.upper = np.array([t.lower for t in thetas]), np.array([t.upper for t in thetas])
        floors = np.array([0.1 * abs(theta.initial) or 0.01 for theta in thetas])
        self._least_theta_sizes = floors * (self.lower < 0) * (self.upper > 0)
        self.variance_numbers = self._merge_blocks()
        self.variances = np.diag(self.variance_numbers)
        self._rows, self._columns = np.nonzero(np.tril(self.variance_numbers >= 0))  # in the vector's order

    def __len__(self) -> int:
        return len(self.positions)

    def vector(self, values: Values) -> Floats:
        return values.flat()[self.positions]

    def values(self, vector: Floats, fixed: Values) -> Values:
        """The vector's values, with the others taken from `fixed`."""
        flat, owned = fixed.flat(), self._flat_owners >= 0
        flat[owned] = vector[self._flat_owners[owned]]
        return fixed.with_flat(flat)

    def spread(self, array: Floats) -> Floats:
        """A vector or matrix over the estimated parameters, padded with zeros to all of them."""
        padded = np.zeros((len(self._flat_owners),) * array.ndim)
        padded[np.ix_(*[self.positions] * array.ndim)] = array
        return padded

    def owner(self, place: Place) -> int:
        if place.name not in self.owners:
            return -1
        return int(self.owners[place.name][tuple(subscript - 1 for subscript in place.subscripts)])

    def directions(self, matrix: str, rows: Integers) -> Floats:
        """d matrix / d parameter over some of its rows and columns, with axes (row, column, parameter)."""
        return np.asarray(self.owners[matrix][np.ix_(rows, rows)][:, :, None] == np.arange(len(self)), dtype=float)

    def variance_matrix(self, vector: Floats) -> Floats:
        """All the estimated blocks of SIGMA and OMEGA, down one diagonal."""
        return np.asarray(vector[self.variance_numbers] * (self.variance_numbers >= 0))

    def is_positive_definite(self, vector: Floats) -> bool:
        matrix = self.variance_matrix(vector)
        return bool(np.isfinite(vector).all() and (np.linalg.eigvalsh(correlations(matrix)) > 0).all())

    def sizes(self, vector: Floats) -> Floats:
        """A typical size of each parameter, which is not 0 where the parameter passes through 0."""
        deviations = np.sqrt(vector[self.variances])
        thetas = np.maximum(np.abs(vector[: self.theta_count]), self._least_theta_sizes)
        return np.concatenate([thetas, deviations[self._rows] * deviations[self._columns]])

    def widen_sizes(self, vector: Floats, s: Floats) -> bool:
        """Whether a theta is so near 0, for its standard error, that a step relative to it would be lost in rounding.

        Its size then grows, but by degrees, since the S matrix has suffered from the same rounding.
        """
        sizes, errors = self.sizes(vector)[: self.theta_count], (np.diag(s)[: self.theta_count] + 1e-200) ** -0.5
        wanted = np.minimum(np.minimum(errors, 0.1), 1e4 * sizes)
        is_lost = wanted > 10 * sizes
        self._least_theta_sizes = np.where(is_lost, wanted, self._least_theta_sizes)
        return bool(is_lost.any())

    def room(self, vector: Floats) -> tuple[Floats, Floats]:
        """How far each parameter alone can fall and rise before it leaves its bounds or makes a block singular."""
        thetas, spreads = vector[: self.theta_count], np.sqrt(vector[self.variances])
        if len(self._rows) > len(spreads):  # each spread is that given all the others
            spreads /= np.sqrt(np.abs(np.diag(np.linalg.pinv(correlations(self.variance_matrix(vector)), 0))))
        products, is_variance = spreads[self._rows] * spreads[self._columns], self._rows == self._columns
        below = np.concatenate([thetas - self.lower, np.where(is_variance, products, products / 2)])
        return below, np.concatenate([self.upper - thetas, np.where(is_variance, np.inf, products / 2)])

    def _merge_blocks(self) -> Integers:
        numbers, start = np.full((sum(len(block.numbers) for block in self.blocks),) * 2, -1), 0
        for block in self.blocks:
            here = slice(start, start := start + len(block.numbers))
            numbers[here, here] = block.numbers
        return numbers
