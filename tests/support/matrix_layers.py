"""The layers in a `MatrixBinaryKernel`, for either back end."""

import numpy as np
from numpy.testing import assert_allclose

import pycompute as pc
from support.arrays import arrays_in, map_arrays

BATCH, RANGE = 5, slice(1, 4)
# The secondary source's block, the shapes of the further operands, and the options.
LAYERS = {
    "fully_connected": ((4, 9), {"bias": (4,)}, {"activation": "relu"}),
    "fully_connected_gradient": ((6, 7), {"weights": (9, 7)}, {"alpha": 2}),
    "activation_gradient": ((6, 9), {"bias": (9,)}, {"function": "relu"}),
    "softmax_gradient": ((6, 9), {}, {}),
    "batch_norm_gradient": (
        (6, 9),
        {"mean": (9,), "variance": (9,), "gamma": (9,), "beta": (9,)},
        {"activation": "relu"},
    ),
}


def check_layer(name, *, batched, there=np.asarray, back=lambda out: out):
    """With `batched`, each matrix has its own further operands, and is computed on its own."""
    rng, operation = np.random.default_rng(0), getattr(pc, name)
    (rows, columns), shapes, options = LAYERS[name]
    primary, secondary = rng.standard_normal((2, BATCH, 10, 12), np.float32)
    further = {
        key: rng.random((BATCH,) * batched + shape, np.float32) for key, shape in shapes.items()
    }

    def direct(index):
        blocks = primary[index, 1:7, 2:11], secondary[index, 3 : 3 + rows, :columns]
        own = {key: value[index] if batched else value for key, value in further.items()}
        return arrays_in(operation(*blocks, **own, **options))

    singly = [direct(index) for index in range(BATCH)[RANGE]]
    first, *others = map(np.stack, zip(*singly, strict=True)) if batched else direct(RANGE)
    expected = [np.full((BATCH, 10, 12), 7, np.float32)]
    expected += [
        np.full((BATCH,) * batched + each.shape[batched:], 7, np.float32) for each in others
    ]
    outs = tuple(there(each.copy()) for each in expected)
    expected[0][RANGE, 4:, 3 : 3 + first.shape[2]] = first
    for whole, part in zip(expected[1:], others, strict=True):
        whole[RANGE if batched else ...] = part

    kernel = pc.MatrixBinaryKernel(operation, primary_shape=(6, 9), secondary_shape=(rows, columns))
    sources, named = map_arrays(there, ((primary, secondary), further))
    kernel.configure(*sources, **named, **options)
    assert len(kernel.out) == (len(outs) if others else BATCH)
    kernel.configure(*sources, **named, **options, out=outs if others else outs[0])
    kernel.primary_source_matrix_origin = (1, 2)
    kernel.secondary_source_matrix_origin = (3, 0)
    kernel.result_matrix_origin = (4, 3)
    kernel.batch_start, kernel.batch_size = 1, 3
    assert kernel.window() == pc.Window((0, 3), (0, 6), (0, first.shape[2]))
    kernel.run()
    for got, wanted in zip(arrays_in(back(kernel.out)), expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
