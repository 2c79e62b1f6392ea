import numpy as np

import pycompute as pc
from cases import Call, case

EPSILON = {"float32": 2.0**-23, "float64": 2.0**-52}


def normal(draw, dtype, *shape):
    return np.array(draw.rng.standard_normal(shape), dtype)


def gemm(a, b, c=None, *, alpha=1, beta=1):
    product = alpha * (a.astype(np.float64) @ b.astype(np.float64))
    return (
        product
        if c is None
        else product + (beta * c.astype(np.float64) if beta else np.zeros(c.shape))
    )


def product_call(*args, **options):
    inner = args[0].shape[-1]
    return (
        Call(*args, **options).within(8 * (inner + 4) * EPSILON[args[0].dtype.name]).in_any_order()
    )


@case(pc.gemm, gemm)
def products(draw):
    rows, columns = draw.height, min(draw.width, 300)
    for dtype in EPSILON:

        def array(*shape, dtype=dtype):
            return normal(draw, dtype, *shape)

        inner = draw.choice([7, 33, 270])
        yield product_call(array(rows, inner), array(inner, columns))
        yield product_call(
            array(columns, rows), array(rows, 19), array(columns, 19), alpha=0.5, beta=-2
        )
        yield product_call(
            array(rows, columns), array(columns, draw.choice([1, 2, 3, 4])), array(rows, 1)
        )
        yield product_call(array(3, rows, 20), array(20, columns), array(columns))
        yield product_call(array(2, 1, 18, rows), array(3, rows, 23), array(1, 3, 18, 23), alpha=-1)
        # Batches of small matrices.
        m, k, n = (draw.choice(range(1, 13)) for _ in range(3))
        count = min(rows * draw.width, 3000)
        yield product_call(array(count, m, k), array(count, k, n))
        yield product_call(array(m, m), array(count, m, m), array(count, m, m), beta=0.25)
        yield product_call(array(rows, 3, m, k), array(k, n), array(m, n), alpha=2)
