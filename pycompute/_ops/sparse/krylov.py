"""Iterative solvers. A kernel holds the whole method, and is run until it gives a status."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from pycompute._graph.nodes import Layout, Read, Write, node, typed
from pycompute._graph.operation import Operation, public
from pycompute._graph.tensors import C128, I64, DType, Shape, Tensor, capture, list_dtypes, to_array
from pycompute._ops.options import as_finite
from pycompute._ops.sparse import layouts
from pycompute._ops.sparse.csr import VALUE_TYPES
from pycompute._ops.sparse.derived import (
    Table,
    arrays_of,
    beside,
    block_sources,
    incomplete_factors,
    product_builder,
    scaled,
)
from pycompute._ops.sparse.matrix import SparseMatrix, _is_on_a_device, _promoted
from pycompute._ops.sparse.products import NANOSECONDS_PER_VALUE_BYTE, _check_triangle
from pycompute._pycompute import (
    as_integer,
    device_side,
    find_arrays,
    refuse_masked,
    run_unrecorded,
)

RUN_NANOSECONDS = 30e6  # of iterations on the CPU, after which Ctrl-C is answered
NANOSECONDS_PER_THREAD = 15e3  # of an iteration, which pay for waking it for each sweep
# A device gets so many iterations before its status is read. Those after the end are wasted, so
# a solve starts with few. Triangular solves cannot tell that it has ended, so they get fewest.
FACTORED_STEPS, EARLY_STEPS, LATE_STEPS = 4, 8, 32

# These follow csrc/sparse/krylov/.
RUNNING, OUT_OF_ITERATIONS, BROKE_DOWN, STAGNATED = -1, 1, 2, 3
UNPRECONDITIONED, JACOBI, FACTORED = range(3)
COUNTERS = PLAIN_SCALARS = 16
LINE_BYTES = 64


class Method(IntEnum):
    CG = 0
    BICGSTAB = 1
    GMRES = 2


class Solution(NamedTuple):
    x: Any
    status: int
    iterations: int
    residual: float


def _iterate(
    inputs: tuple[Any, ...],
    writes: tuple[tuple[Shape, DType], ...],
    cost: int,
    attributes: tuple[tuple[str, Any], ...],
    *,
    out: Any = None,
) -> tuple[Tensor, ...]:
    """The kernel also reads `out`, which holds its state."""
    tensors = [capture("a", each.array) if isinstance(each, Table) else each for each in inputs]
    return node(
        typed("krylov", np.finfo(writes[0][1]).dtype),
        [Read(each, layout=Layout.DENSE) for each in tensors],
        [Write(*each) for each in writes],
        cost=cost,
        cuts=None,
        forks=True,
        **dict(attributes),
    )


_iterations: Operation[...] = Operation(_iterate)


def _as_square(a: Any) -> SparseMatrix:
    if not isinstance(a, SparseMatrix):
        if not hasattr(a, "tocsr"):
            raise TypeError(
                f"a must be a SparseMatrix or a SciPy sparse matrix; got {type(a).__name__}"
            )
        a = SparseMatrix(a)
    square: SparseMatrix = a
    if square.shape[0] != square.shape[1]:
        raise ValueError(f"a must be square; got shape {square.shape}")
    return square


def _check_place(name: str, context: Any, a: SparseMatrix) -> None:
    if context != getattr(a._storage.queue, "context", None):
        raise TypeError(
            f"a and {name} must both be on the host, or in one context; a.to_device(queue) moves a"
            " matrix"
        )


def _as_vector(name: str, value: Any, a: SparseMatrix) -> Any:
    if _is_on_a_device(value):
        vector = find_arrays(value)[0].device_array
    else:
        refuse_masked(value)
        vector = to_array(name, value)
    _check_place(name, getattr(vector, "context", None), a)
    if vector.dtype.kind not in "biufc" or np.promote_types(vector.dtype, "f4") not in VALUE_TYPES:
        raise TypeError(
            f"{name} must hold integers, {list_dtypes(VALUE_TYPES)}; got dtype {vector.dtype}"
        )
    if vector.shape != a.shape[:1]:
        raise ValueError(
            f"a has shape {a.shape}, so {name} must have shape {a.shape[:1]}; got {vector.shape}"
        )
    return vector


def _given_factors(preconditioner: Any, a: SparseMatrix) -> tuple[SparseMatrix, ...]:
    expected = (
        "preconditioner must be None, 'jacobi', 'ic0', 'ilu0', the factor that ic0 gives, or the"
        " pair that ilu0 gives; got"
    )
    if isinstance(preconditioner, str) and preconditioner not in ("jacobi", "ic0", "ilu0"):
        raise ValueError(f"{expected} {preconditioner!r}")
    if isinstance(preconditioner, str | None):
        return ()
    if isinstance(preconditioner, SparseMatrix):
        preconditioner = preconditioner, preconditioner.H
    is_pair = isinstance(preconditioner, tuple | list) and len(preconditioner) == 2
    if not is_pair or not all(isinstance(each, SparseMatrix) for each in preconditioner):
        raise TypeError(f"{expected} {type(preconditioner).__name__}")
    for factor in preconditioner:
        _check_place("the preconditioner", getattr(factor._storage.queue, "context", None), a)
        if factor.shape != a.shape:
            raise ValueError(f"the preconditioner must have shape {a.shape}; got {factor.shape}")
        try:
            _check_triangle(factor)
        except ValueError as error:
            raise ValueError(
                f"the preconditioner must be triangular: as for spsv, {error}"
            ) from None
    return tuple(preconditioner)


def _as_tolerance(name: str, value: Any) -> float:
    tolerance = float(as_finite(name, value))
    if tolerance < 0:
        raise ValueError(f"{name} must not be negative; got {tolerance}")
    return tolerance


def _as_count(name: str, value: Any, least: int) -> int:
    count = as_integer(name, value)
    if count < least:
        raise ValueError(f"{name} must be at least {least}; got {count}")
    return min(count, 2**62)


def _with_dtype(a: SparseMatrix, dtype: DType) -> SparseMatrix:
    return a if a.dtype == dtype else a._relative(dtype, a._transposed, a._conjugated)


def _dense_copy(vector: Any, dtype: DType) -> Any:
    if isinstance(vector, np.ndarray):
        return np.array(vector, dtype, order="C")
    return device_side().snapshot(vector) if vector.dtype == dtype else _promoted(vector, dtype)


def _zeros(shape: Shape, dtype: DType, like: Any) -> Any:
    if isinstance(like, np.ndarray):
        return np.zeros(shape, dtype)
    return device_side().zeros(shape, dtype, find_arrays(like))


def _on_host(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else array.get()


def _system(
    a: SparseMatrix, b: Any, factors: tuple[SparseMatrix, ...]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The kernel's inputs, and the attributes that describe them."""
    on_host, own = a._storage.queue is None, scaled(a)
    is_conjugated = a._layout(layouts.rows)[1]
    values, *structure = arrays_of(a, product_builder(a))
    inputs = [*arrays_of(a, layouts.rows), b, own.weights]
    inputs.append(values if own.values is None else own.values)
    if on_host:
        inputs += [*structure, block_sources(a)]
    conjugated, exponents = [int(is_conjugated), 0, 0], [own.exponent, 0, 0]
    for_solving = layouts.schedule if on_host else layouts.levels
    for index, factor in enumerate(factors, 1):
        layout, is_conjugated = factor._layout(for_solving)
        if layout.singular_row is not None:
            raise np.linalg.LinAlgError(
                f"the preconditioner is singular: the diagonal of row {layout.singular_row},"
                " counting from 0, is zero or missing"
            )
        inputs += arrays_of(factor, for_solving)
        conjugated[index], exponents[index] = int(is_conjugated), scaled(factor).typical_exponent
    return tuple(inputs), {
        "conjugated": tuple(conjugated),
        "exponents": tuple(exponents),
        "reach": own.reach,
    }


def _work_shape(method: Method, restart: int, b: Any) -> Shape:
    """Rows have room to be aligned, and an odd number of cache lines so that they share no sets."""
    lines = -(-b.nbytes // LINE_BYTES) + 1 | 1
    return (5, 7, 3 + restart)[method], lines * LINE_BYTES // b.dtype.itemsize


def _device_steps(iterations: int, restart: int, is_factored: bool) -> int:
    usual = EARLY_STEPS if iterations < 4 * LATE_STEPS else LATE_STEPS
    steps = FACTORED_STEPS if is_factored else usual
    return min(steps, restart or steps)


def _run(
    method: Method,
    a: SparseMatrix,
    b: Any,
    x0: Any,
    factors: tuple[SparseMatrix, ...],
    is_jacobi: bool,
    tolerances: tuple[float, float],
    maxiter: int,
    restart: int,
) -> Solution:
    on_host, dtype = a._storage.queue is None, a.dtype
    b = _dense_copy(b, dtype)
    x = _zeros(b.shape, dtype, b) if x0 is None else _dense_copy(x0, dtype)
    inputs, attributes = _system(a, b, factors)
    work = _zeros(_work_shape(method, restart, b), dtype, b)
    atol, atol_exponent = math.frexp(tolerances[1])
    progress = np.zeros(COUNTERS, I64)
    progress[:6] = RUNNING, 0, 0, maxiter, atol_exponent, x0 is not None
    scalars = np.zeros(PLAIN_SCALARS + 7 * (restart + 1) + restart**2, C128 if on_host else dtype)
    scalars[1:3] = min(tolerances[0], float(np.finfo(scalars.dtype).max)), atol
    state = x, work, beside(a, progress), beside(a, scalars)

    products = 2 if method == Method.BICGSTAB else 1
    moved = products * inputs[0].nbytes * (3 if factors else 1) + work.nbytes
    cost = 100 + moved * NANOSECONDS_PER_VALUE_BYTE
    steps = math.ceil(RUN_NANOSECONDS / cost) if on_host else 0
    attributes |= {
        "method": int(method),
        "preconditioner": FACTORED if factors else JACOBI if is_jacobi else UNPRECONDITIONED,
        "restart": restart,
        "most_threads": max(int(cost / NANOSECONDS_PER_THREAD), 1),
    }
    writes = tuple((each.shape, each.dtype) for each in state)
    while progress[0] == RUNNING:
        settings = (*attributes.items(), ("steps", steps))
        _iterations(inputs, writes, int(cost * steps), settings, out=state)
        progress = _on_host(state[2])
        if not on_host:
            steps = _device_steps(progress[1], restart, bool(factors))
    status, iterations, exponent = progress[:3].tolist()
    return Solution(x, status, iterations, float(_on_host(state[3])[0].real) * 2.0**exponent)


def _confirmed(found: Solution, a: SparseMatrix, b: Any, rtol: float, atol: float) -> Solution:
    """For a tiny b, a residual may underflow and pass for success, so it is found scaled up."""
    limits = np.finfo(a.dtype)
    if found.status or found.residual >= float(limits.tiny):
        return found
    side, gain = _on_host(_dense_copy(b, a.dtype)), 4.0**limits.nmant
    if not 0 < abs(side).max() < limits.tiny / limits.eps:
        return found
    with np.errstate(all="ignore"):
        side, x = beside(a, side * gain), beside(a, _on_host(found.x) * gain)
    larger = _run(Method.CG, a, side, x, (), False, (rtol, min(atol, 1) * gain), 0, 0)
    status = STAGNATED if larger.status else 0
    return found._replace(status=status, residual=larger.residual / gain)


def _solve(
    method: Method,
    a: Any,
    b: Any,
    x0: Any,
    preconditioner: Any,
    rtol: float,
    atol: float,
    maxiter: int | None,
    restart: int = 0,
) -> Solution:
    a = _as_square(a)
    order = a.shape[0]
    b, x0 = _as_vector("b", b, a), None if x0 is None else _as_vector("x0", x0, a)
    factors = _given_factors(preconditioner, a)
    tolerances = _as_tolerance("rtol", rtol), _as_tolerance("atol", atol)
    restart = min(restart, order)
    maxiter = 10 * order * max(restart, 1) if maxiter is None else _as_count("maxiter", maxiter, 0)
    dtype = np.result_type(*(each.dtype for each in (a, b, x0, *factors) if each is not None))
    if not order:
        return Solution(_zeros((0,), dtype, b), 0, 0, 0.0)

    def solve() -> Solution:
        matrix, own = _with_dtype(a, dtype), tuple(_with_dtype(each, dtype) for each in factors)
        name = preconditioner if isinstance(preconditioner, str) else None
        has_failed = False
        if name in ("ic0", "ilu0"):
            own = incomplete_factors(matrix, name)
            has_failed = not own
        most = 0 if has_failed else maxiter
        size = min(restart, max(most, 1))
        found = _run(method, matrix, b, x0, own, name == "jacobi", tolerances, most, size)
        found = _confirmed(found, matrix, b, *tolerances)
        is_stuck = has_failed and found.status == OUT_OF_ITERATIONS
        return found._replace(status=BROKE_DOWN) if is_stuck else found

    solution: Solution = run_unrecorded(solve)
    return solution


@public
def cg(
    a: Any,
    b: Any,
    *,
    x0: Any = None,
    preconditioner: Any = "jacobi",
    rtol: float = 1e-5,
    atol: float = 0,
    maxiter: int | None = None,
) -> Solution:
    """`(x, status, iterations, residual)` of a@x = b by conjugate gradients.

    `a` is a positive definite `SparseMatrix` or SciPy matrix. `preconditioner` is `"jacobi"`,
    `"ic0"`, `"ilu0"`, None, or what `ic0` or `ilu0` returned. `residual` is ‖b − a@x‖, and `status`
    is 0 only if that is at most `rtol`·‖b‖ or `atol`. Otherwise it is 1 after `maxiter` iterations
    (by default 10 for each row), 2 for a breakdown, 3 for stagnation, 4 if `a` or the
    preconditioner is not positive definite, and 5 for NaN or infinity.
    """
    return _solve(Method.CG, a, b, x0, preconditioner, rtol, atol, maxiter)


@public
def bicgstab(
    a: Any,
    b: Any,
    *,
    x0: Any = None,
    preconditioner: Any = "jacobi",
    rtol: float = 1e-5,
    atol: float = 0,
    maxiter: int | None = None,
) -> Solution:
    """As `cg`, for any square matrix, by stabilised biconjugate gradients.

    An iteration takes two products. After a breakdown it starts again from the x that it has.
    """
    return _solve(Method.BICGSTAB, a, b, x0, preconditioner, rtol, atol, maxiter)


@public
def gmres(
    a: Any,
    b: Any,
    *,
    x0: Any = None,
    preconditioner: Any = "jacobi",
    rtol: float = 1e-5,
    atol: float = 0,
    maxiter: int | None = None,
    restart: int = 30,
) -> Solution:
    """As `cg`, for any square matrix, by GMRES that starts again every `restart` iterations.

    It keeps a vector for each of those. `maxiter` counts iterations and not restarts, and defaults
    to 10·`restart` for each row.
    """
    size = _as_count("restart", restart, 1)
    return _solve(Method.GMRES, a, b, x0, preconditioner, rtol, atol, maxiter, size)
