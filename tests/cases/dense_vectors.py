import numpy as np

import pycompute as pc
from cases import Call, case
from cases.dense_products import EPSILON, normal, product_call


def gemv(a, x, y=None, *, alpha=1, beta=1):
    product = alpha * (a.astype(np.float64) * x[..., None, :]).sum(-1)
    return product if y is None else product + (beta * y.astype(np.float64) if beta else 0)


@case(pc.gemv, gemv)
def matrix_vector_products(draw):
    rows, columns = draw.shape
    for dtype in EPSILON:

        def array(*shape, dtype=dtype):
            return normal(draw, dtype, *shape)

        yield product_call(array(rows, columns), array(columns))
        yield product_call(array(columns, rows), array(rows), array(columns), alpha=0.5, beta=-2)
        yield product_call(array(2, rows * columns), array(rows * columns), array(1))
        yield product_call(array(2, 1, rows, 19), array(3, 19), array(3, rows), alpha=-1)
        m, n = (draw.choice(range(1, 13)) for _ in range(2))
        count, order = min(rows * columns, 3000), draw.choice([2, 3, 4])
        yield product_call(array(count, m, n), array(count, n))
        yield product_call(array(count, order, order), array(count, order), array(count, order))
        yield product_call(array(m, n), array(count, n), array(m), beta=0.25)


def reduce(x, op, *, axis=-1):
    if op in ("sum", "sum_squares", "mean"):
        wide = x.astype(np.float64)
        return (wide**2).sum(axis) if op == "sum_squares" else getattr(wide, op)(axis)
    return getattr(x, op)(axis)


@case(pc.reduce, reduce)
def reductions(draw):
    rows, columns = draw.shape
    forms = [
        ((rows, columns), -1),
        ((rows, columns), 0),
        ((rows * columns, draw.choice([1, 2, 3, 5])), draw.choice([0, 1])),
        ((rows * columns,), 0),
        ((3, rows, min(columns, 70)), draw.choice([0, 1, 2])),
    ]
    for op in pc.ReduceOp:
        for shape, axis in forms:
            dtype = draw.choice(list(EPSILON))
            if op in ("sum", "sum_squares", "mean"):
                call = Call(1 + normal(draw, dtype, *shape) / 8, op, axis=axis)
                yield call.within(relative=128 * EPSILON[dtype]).in_any_order()
            else:
                x = draw.array(dtype, shape, special=draw.choice([True, False, False]))
                yield Call(x.round(), op, axis=axis)
