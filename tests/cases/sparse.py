import numpy as np

import pycompute as pc
from cases import Call, case
from support.sparse import DTYPES, numbers, tolerance


def product(a, x, y=None, *, alpha=1, beta=1):
    result = alpha * (a.to_scipy().toarray() @ x.astype(np.result_type(x, np.float64)))
    return result if y is None or beta == 0 else result + beta * y


def solution(a, b, *, alpha=1):
    return np.linalg.solve(a.to_scipy().toarray().astype(np.result_type(b, np.float64)), alpha * b)


def matrix(draw, dtype, shape, *descriptor):
    """Uneven, untidy rows, each of which starts with a diagonal entry that outweighs the rest."""
    rows, columns = shape
    lengths = draw.rng.choice([1, 2, 3, 3, 3, 3, 7, 40], rows)
    indptr = np.concatenate([[0], lengths.cumsum()])
    indices = draw.rng.integers(0, columns, indptr[-1])
    values = numbers(draw.rng, dtype, indptr[-1]) / np.repeat(lengths, lengths).astype(dtype)
    indices[indptr[:-1]], values[indptr[:-1]] = np.arange(rows) % columns, 3
    return pc.SparseMatrix(values, indices, indptr, shape, pc.MatrixDescriptor(*descriptor))


def products(draw, rows, *sides):
    f32, f64, c64, c128 = DTYPES
    for a, factors in [
        (matrix(draw, f32, (rows, rows + 2)), {}),
        (matrix(draw, f64, (rows, rows), "symmetric", "upper"), {"alpha": 0.5, "beta": -2}),
        (matrix(draw, c64, (rows + 3, rows)).H, {"alpha": 1 - 1j, "beta": 0.5j}),
        (matrix(draw, c128, (rows, rows), "hermitian"), {"beta": 0}),
    ]:
        x, y = (numbers(draw.rng, a.dtype, (length, *sides)) for length in a.shape[::-1])
        yield Call(a, x, *[y] * bool(factors), **factors).within(tolerance(a.dtype))


@case(pc.spmv, product)
def spmv(draw):
    return products(draw, draw.width)


@case(pc.spmm, product)
def spmm(draw):
    return products(draw, draw.height, draw.width)


@case(pc.spsv, solution)
def spsv(draw):
    f32, f64, c64, c128 = DTYPES
    long, short = (min(draw.width, 200),) * 2, (min(draw.height, 40),) * 2
    for a, sides, alpha in [
        (matrix(draw, f32, short, "triangular", "upper"), [draw.width], 1),
        (matrix(draw, f64, long, "triangular"), [], -2),
        (matrix(draw, c64, long, "triangular").H, [], 1),
        (matrix(draw, c128, short, "triangular", "lower", "unit"), [draw.width], 1 + 2j),
    ]:
        b = numbers(draw.rng, a.dtype, (a.shape[0], *sides))
        yield Call(a, b, alpha=alpha).within(tolerance(a.dtype))
