"""Loops over vectors and small matrices. A symmetric matrix is its lower triangle by rows."""

import math

from nmpy.engine.native.language import native
from nmpy.engine.structures import Doubles, Longs


@native
def fill(target: Doubles, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@native
def copy(target: Doubles, source: Doubles, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@native
def add_scaled(target: Doubles, factor: float, source: Doubles, count: int) -> None:
    for i in range(count):
        target[i] += factor * source[i]


@native
def dot(left: Doubles, right: Doubles, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@native
def all_finite(values: Doubles, count: int) -> bool:
    total = 0.0
    for i in range(count):
        total += values[i] - values[i]
    return total == 0


@native
def add_outer(matrix: Doubles, factor: float, left: Doubles, right: Doubles, n: int) -> None:
    """Adds the lower triangle of factor left right'."""
    for i in range(n):
        add_scaled(matrix + i * (i + 1) // 2, factor * left[i], right, i + 1)


@native
def add_product(target: Doubles, factor: float, matrix: Doubles, vector: Doubles, n: int) -> None:
    for i in range(n):
        row = matrix + i * (i + 1) // 2
        target[i] += factor * dot(row, vector, i + 1)
        add_scaled(target, factor * vector[i], row, i)


@native
def quadratic_form(matrix: Doubles, vector: Doubles, n: int) -> float:
    total = 0.0
    for i in range(n):
        row = matrix + i * (i + 1) // 2
        total += vector[i] * (2 * dot(row, vector, i) + row[i] * vector[i])
    return total


@native
def cholesky(matrix: Doubles, n: int) -> bool:
    """Replaces a symmetric matrix by its Cholesky factor. False unless it is positive definite."""
    for i in range(n):
        row = matrix + i * (i + 1) // 2
        for j in range(i):
            above = matrix + j * (j + 1) // 2
            row[j] = (row[j] - dot(row, above, j)) / above[j]
        square = row[i] - dot(row, row, i)
        if not square > 0:
            return False
        row[i] = math.sqrt(square)
    return True


@native
def log_determinant(factor: Doubles, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += math.log(factor[i * (i + 3) // 2])
    return 2 * total


@native
def cholesky_solve(factor: Doubles, vector: Doubles, n: int) -> None:
    for i in range(n):
        row = factor + i * (i + 1) // 2
        vector[i] = (vector[i] - dot(row, vector, i)) / row[i]
    for i in range(n - 1, -1, -1):
        row = factor + i * (i + 1) // 2
        vector[i] /= row[i]
        add_scaled(vector, -vector[i], row, i)


@native
def _pivot_row(matrix: Doubles, n: int, k: int, smallest_pivot: float) -> int:
    """The diagonal, unless it is small in any units. An exchange spills large amounts' rounding into tiny ones."""
    best, pivot = k, abs(matrix[k * n + k])
    is_small = pivot <= smallest_pivot
    for i in range(k + 1, n):
        is_small |= abs(matrix[i * n + k] * matrix[k * n + i]) > 100 * pivot * abs(matrix[i * n + i])
        if abs(matrix[i * n + k]) > abs(matrix[best * n + k]):
            best = i
    return best if is_small else k


@native
def lu_factor(matrix: Doubles, pivots: Longs, n: int, smallest_pivot: float) -> None:
    """Factors a full matrix by rows. A pivot below the smallest is replaced by 1."""
    for k in range(n):
        best = _pivot_row(matrix, n, k, smallest_pivot)
        pivots[k] = best
        for j in range(n if best != k else 0):
            matrix[k * n + j], matrix[best * n + j] = matrix[best * n + j], matrix[k * n + j]
        if abs(matrix[k * n + k]) < smallest_pivot:
            matrix[k * n + k] = 1.0
        for i in range(k + 1, n):
            if matrix[i * n + k] != 0:
                matrix[i * n + k] /= matrix[k * n + k]
                add_scaled(matrix + (i * n + k + 1), -matrix[i * n + k], matrix + (k * n + k + 1), n - k - 1)


@native
def lu_solve(matrix: Doubles, pivots: Longs, n: int, jets: Doubles, width: int) -> None:
    """Solves in place for every lane of n jets."""
    for k in range(n):
        other = pivots[k] * width
        for lane in range(width if pivots[k] != k else 0):
            jets[k * width + lane], jets[other + lane] = jets[other + lane], jets[k * width + lane]
    for i in range(n):
        for j in range(i):
            if matrix[i * n + j] != 0:
                add_scaled(jets + i * width, -matrix[i * n + j], jets + j * width, width)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            if matrix[i * n + j] != 0:
                add_scaled(jets + i * width, -matrix[i * n + j], jets + j * width, width)
        inverse = 1 / matrix[i * n + i]
        for lane in range(width):
            jets[i * width + lane] *= inverse
