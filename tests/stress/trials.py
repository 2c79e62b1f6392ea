"""The kinds of trial. Each takes a seeded generator, and raises if it finds a fault."""

import functools
import inspect
import pickle
from importlib.util import find_spec
from numbers import Integral

import numpy as np
from scipy import sparse

import pycompute as pc
from cases import CASES, Draw
from pycompute._ops.dense.blocks import ADDENDS, BLOCK_AXES, ORIGINS, block_axes
from stress import mutations
from stress.checks import (
    DECIDED_BY_FLOATS,
    apply,
    attempt,
    check,
    contents,
    is_affordable,
    plan_of,
    refused,
    shuffle_settings,
    wild_window,
)
from stress.mutations import mutated, pick, wild_option
from stress.networks import inexact_pipeline
from stress.watch import note, progress
from support.arrays import arrays_in, assert_identical, map_arrays, scribbled
from support.krylov import norm, true_residual
from support.sparse import DTYPES, numbers

NAMES = sorted(CASES)
CALLS_PER_TRIAL = 8


def _side(rng, most):
    return int(most ** rng.random()) if rng.random() < 0.5 else int(rng.integers(1, most + 1))


def _named(case, call):
    return dict(inspect.signature(case.operation).bind(*call.args, **call.options).arguments)


def _valid_calls(rng, case):
    draw = Draw(_side(rng, pick(rng, [9, 9, 40])), _side(rng, pick(rng, [20, 70, 140, 300])))
    draw.rng = rng
    return [_named(case, call) for call in case.calls(draw)]


def one_operation(rng, name):
    case = CASES[name]
    calls = _valid_calls(rng, case)
    for _ in range(CALLS_PER_TRIAL):
        shuffle_settings(rng)
        arguments = mutated(rng, case.operation, pick(rng, calls))
        while rng.random() < 0.12:
            mutations.vast_lengths(rng, arguments, None)
        check(rng, case.operation, arguments)


@functools.cache
def _templates(name):
    return [_named(CASES[name], call) for call in CASES[name].at(6, 10)]


def _next_step(rng, values):
    """An operation, and a call of it with the indices of earlier values in place of arrays."""
    name = pick(rng, NAMES)
    template, links = pick(rng, _templates(name)), {}
    for key, each in template.items():
        if isinstance(each, np.ndarray):
            kind = each.dtype, each.ndim
            alike = [i for i, value in enumerate(values) if (value.dtype, value.ndim) == kind]
            if alike and (not links or each.shape[:2] == (6, 10)):
                links[key] = alike[-1] if rng.random() < 0.7 else pick(rng, alike)
    operation = CASES[name].operation
    if rng.random() < 0.3:
        mutations.options(rng, template := dict(template), operation)
    if "shape" in template and name in ("resize", "warp_affine", "warp_perspective"):
        template = template | {"shape": (_side(rng, 600), _side(rng, 600))}
    return operation, template, links


def random_pipeline(rng):
    """Large enough to run in strips; it must give the bytes of its steps."""
    shuffle_settings(rng)
    height = pick(rng, [1, 16, 17, 40, 131, 300, 1100])
    draw = Draw(height, pick(rng, [140_000, 40_000, 2000]) // height + _side(rng, 70))
    dtype, channels = pick(rng, ["uint8", "uint8", "float32"]), pick(rng, [(), (), (3,), (4,)])
    shape = (*draw.shape, *channels) if rng.random() < 0.85 else (height, 9, 17, 16)
    values, steps = [draw.array(dtype, shape, special=False)], []
    for _ in range(150):
        operation, template, links = _next_step(rng, values)
        if not links or len(steps) == 6:
            continue
        arguments = template | {key: values[index] for key, index in links.items()}
        note(operation, arguments)
        plan = plan_of(operation, arguments)
        if refused(plan) or not is_affordable(plan):
            continue
        kernel = apply(operation.configure, operation, arguments)
        if not refused(kernel) and not refused(attempt(kernel.run)):
            values += arrays_in(kernel.out)
            steps.append((operation, template, links))
    returned = [len(values) - 1, *rng.integers(len(values), size=pick(rng, [0, 0, 1, 2]))]

    def chain(source):
        known = [source]
        for operation, template, links in steps:
            result = operation(**template | {key: known[index] for key, index in links.items()})
            known += result if isinstance(result, tuple) else [result]
        return tuple(known[index] for index in returned)

    chain.__name__ = f"{map_arrays(np.shape, steps)} -> {returned}"
    exact = all(each.dtype.kind != "f" for each in values)
    exact &= not any(step[0].__name__ in DECIDED_BY_FLOATS for step in steps)
    result = check(rng, pc.pipeline(chain), {"source": values[0]}, across_isas=exact)
    if result is not None:
        assert_identical(result, [values[index] for index in returned], "step by step")


def _csr(rng):
    rows = _side(rng, pick(rng, [10, 100, 3000])) - 1
    kind = pick(rng, list(pc.MatrixType))
    columns = rows if kind != "general" or rng.random() < 0.5 else _side(rng, 70_000)
    lengths = rng.choice(pick(rng, [[0, 1], [3], [1, 2, 5, 9], [1] * 30 + [300]]), rows)
    indptr = np.concatenate([[0], lengths.cumsum()])
    reach, own_row = pick(rng, [2, 50, columns + 1]), np.repeat(np.arange(rows), lengths)
    indices = (own_row + rng.integers(-reach, reach, len(own_row))) % max(columns, 1)
    values = numbers(rng, pick(rng, DTYPES), len(indices))
    starts = indptr[:-1][lengths > 0]
    indices[starts], values[starts] = own_row[starts] % max(columns, 1), 400
    base, index_type = pick(rng, [0, 1]), pick(rng, ["i4", "i8"])
    fill, diagonal = pick(rng, list(pc.FillMode)), pick(rng, list(pc.DiagType))
    return {
        "values": values,
        "indices": (indices + base).astype(index_type),
        "indptr": (indptr + base).astype(index_type),
        "shape": (rows, columns),
        "descriptor": pc.MatrixDescriptor(kind, fill, diagonal, base),
    }


def sparse_matrix(rng):
    shuffle_settings(rng)
    arguments = mutated(rng, pc.SparseMatrix, _csr(rng), vigour=0.4)
    note(pc.SparseMatrix, arguments)
    progress["calls"] += 1
    if refused(whole := attempt(pc.SparseMatrix, **arguments)) or max(whole.shape) > 2**20:
        return
    for factor in (pc.ic0, pc.ilu0, pickle.dumps):
        attempt(factor, whole)
    for _ in range(3):
        a = pick(rng, [whole, whole.T, whole.H])
        sides = pick(rng, [(), (), (_side(rng, 40) - 1,)])
        x, y = (numbers(rng, a.dtype, (length, *sides)) for length in a.shape[::-1])
        product = pc.spmm if sides else pc.spmv
        operation, call = pick(rng, [(product, {"x": x, "y": y}), (pc.spsv, {"b": x})])
        check(rng, operation, mutated(rng, operation, {"a": a} | call, vigour=0.3))
        attempt(a.__matmul__, mutated(rng, a.matvec, {"x": x})["x"])
        fresh = {"values": numbers(rng, a.dtype, np.size(arguments["values"]))}
        attempt(whole.update_values, **mutated(rng, whole.update_values, fresh, vigour=0.4))


def _system(rng):
    """A symmetric matrix, which its diagonal usually makes positive definite."""
    order, dtype = _side(rng, pick(rng, [10, 100, 600])), pick(rng, DTYPES)
    rows, columns = rng.integers(order, size=(2, pick(rng, [1, 3]) * order))
    half = sparse.csr_array((numbers(rng, dtype, len(rows)), (rows, columns)), (order, order))
    m = half + half.conj().T
    m = m + sparse.diags_array(abs(m).sum(1) * pick(rng, [1.1, 1.1, 1.1, 0.3, 0]))
    return m.astype(dtype), numbers(rng, dtype, order)


def iterative_solver(rng):
    """A status of 0 must be true, and the threads must not matter."""
    m, b = _system(rng)
    a = pc.SparseMatrix(m)
    for _ in range(CALLS_PER_TRIAL):
        shuffle_settings(rng)
        solver = pick(rng, [pc.cg, pc.bicgstab, pc.gmres])
        call = {"b": b, "x0": pick(rng, [None, b]), "rtol": 1e-4, "maxiter": 60}
        call["preconditioner"] = pick(rng, [None, "jacobi", "ic0", "ilu0"])
        arguments = mutated(rng, solver, call) | {"a": pick(rng, [a, a.H, m])}
        if isinstance(arguments["maxiter"], Integral) and arguments["maxiter"] > 1000:
            continue  # a method that does not converge may use them all
        note(solver, arguments)
        progress["calls"] += 1
        inputs = contents(arguments)
        if refused(found := attempt(solver, **arguments)):
            continue
        assert contents(arguments) == inputs, "an input was written"
        pc.set_num_threads(pick(rng, [1, 3]))
        assert_identical(solver(**arguments).x, found.x, "on other threads")
        if found.status == 0:
            given = np.asarray(arguments["b"]).astype(complex)
            allowed = max(float(arguments["rtol"]) * norm(given), float(arguments.get("atol", 0)))
            assert true_residual(m, found.x, given) <= 1.001 * allowed + 1e-14 * norm(given)


def _embedded(array, origin):
    """In a larger matrix, at the origin."""
    margins = [(start, 2) for start in origin[len(origin) - min(array.ndim, len(origin)) :]]
    return np.pad(array, [(0, 0)] * (array.ndim - len(margins)) + margins) if margins else array


def matrix_kernel(rng):
    case = CASES[pick(rng, list(BLOCK_AXES))]
    operation, calls = case.operation, _valid_calls(rng, case)
    for _ in range(CALLS_PER_TRIAL):
        shuffle_settings(rng)
        progress["calls"] += 1
        arguments = map_arrays(np.array, pick(rng, calls))
        direct, sources = operation(**arguments), list(arguments)[:2]
        axes = block_axes(operation, arguments[sources[1]].ndim)
        origins = [tuple(rng.integers(0, 4, count).tolist()) for count in axes]
        shapes = {
            key: arguments[name].shape[-count:]
            for key, name, count in zip(
                ["primary_shape", "secondary_shape"], sources, axes, strict=False
            )
        }
        for name, each in arguments.items():
            if isinstance(each, np.ndarray) and (name in sources or name in ADDENDS):
                role = sources.index(name) if name in sources else 2
                arguments[name] = _embedded(each, origins[role])
        first, *others = arrays_in(map_arrays(scribbled, direct))
        out = (_embedded(first, origins[2]), *others) if others else _embedded(first, origins[2])
        settings = dict(zip(ORIGINS, origins, strict=True)) | {"batch_start": 0, "batch_size": None}
        for group in (shapes, settings, settings):
            if rng.random() < 0.25:
                key = pick(rng, list(group))
                group[key] = wild_option(rng, group[key])
        arguments = mutated(rng, operation, arguments, vigour=0.3)
        note(pc.MatrixBinaryKernel, operation, shapes, arguments, out, settings)
        _run_blocks(
            rng, operation, shapes, arguments, out if rng.random() < 0.8 else None, settings
        )


def _run_blocks(rng, operation, shapes, arguments, out, settings):
    kernel = attempt(pc.MatrixBinaryKernel, operation, **shapes)
    if refused(kernel) or refused(attempt(kernel.configure, **arguments, out=out)):
        return
    for key, value in settings.items():
        attempt(setattr, kernel, key, value)
    inputs, before = contents(arguments), map_arrays(np.copy, kernel.out)
    if refused(attempt(kernel.run)):
        assert_identical(kernel.out, before, "a refused run wrote")
        return
    attempt(kernel.run, wild_window(rng, kernel.window()))
    assert contents(arguments) == inputs, "an input was written"
    result, old = arrays_in(kernel.out)[0], arrays_in(before)[0]
    origin = (kernel.batch_start, *kernel.result_matrix_origin)[-result.ndim :]
    shape = kernel.window().shape
    block = [slice(at, at + n) for at, n in zip(origin[::-1], shape[::-1], strict=False)][::-1]
    old[(..., *block)] = result[(..., *block)]
    assert_identical(result, old, "outside the block")
    changes = mutated(rng, operation, arguments, vigour=0.5)
    attempt(kernel.bind, **{name: each for name, each in changes.items() if arrays_in(each)})
    attempt(kernel.run)


TRIALS = {name: functools.partial(one_operation, name=name) for name in NAMES}
TRIALS |= {each.__name__: each for each in (random_pipeline, sparse_matrix, matrix_kernel)}
TRIALS |= {each.__name__: each for each in (iterative_solver, inexact_pipeline)}
if find_spec("onnx"):
    from stress.models import random_model

    TRIALS["random_model"] = random_model
# Consecutive seeds go through all of these.
TURNS = [*TRIALS, *["random_pipeline"] * 2, *["sparse_matrix"] * 4, "matrix_kernel"]
TURNS += [name for name in ("inexact_pipeline", "random_model") if name in TRIALS] * 3
