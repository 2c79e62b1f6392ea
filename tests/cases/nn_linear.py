import numpy as np

import pycompute as pc
from cases import Call, case


def normal(draw, *shape):
    return np.array(draw.rng.standard_normal(shape), np.float32)


def summing(terms, *args, **options):
    return Call(*args, **options).within(8 * (terms + 4) * 2.0**-23)


def fully_connected(x, weights, bias=None, *, alpha=1, activation=None):
    y = alpha * (x.astype(np.float64) @ weights.swapaxes(-1, -2))
    if bias is not None:
        y = y + (bias[..., None, :] if x.ndim > 1 else bias)
    return y if activation is None else np.clip(y, 0, {"relu": None, "relu6": 6}[activation])


@case(pc.fully_connected, fully_connected)
def layers(draw):
    rows, outputs, terms = min(draw.height, 60), min(draw.width, 150), draw.choice([7, 70, 270])
    for batches, options in [
        ([(rows,), (), ()], {"activation": "relu"}),
        ([(), (), ()], {"activation": "relu6", "alpha": 0.5}),
        ([(3, rows), ()], {}),
        ([(2, 3), (2,), (2,)], {"activation": "relu", "alpha": -1}),
    ]:
        cores = [(terms,), (outputs, terms), (outputs,)]
        arrays = [normal(draw, *batch, *core) for batch, core in zip(batches, cores, strict=False)]
        yield summing(terms, *arrays, **options).in_any_order()
