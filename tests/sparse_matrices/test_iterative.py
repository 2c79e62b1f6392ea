"""cg, bicgstab and gmres on the host."""

import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

import pycompute as pc
from pycompute._ops.sparse import krylov
from support.arrays import beside_guard_page, map_arrays
from support.krylov import CHECKS, INDEFINITE, SOLVERS, Checks, assert_solved, system, true_residual
from support.sparse import DTYPES, grid

COLLECTION = sorted((Path(__file__).parents[3] / "shared/data/matrices").glob("*.mtx"))
ON_HOST = Checks(*[lambda value: value] * 3)
each_solver = pytest.mark.parametrize("solver", SOLVERS)


@each_solver
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("check", CHECKS)
def test_solvers(check, solver, dtype):
    check(ON_HOST, solver, dtype)


@each_solver
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_every_instruction_set_and_short_lengths(solver, dtype, isa):
    for order in 1, 2, 7, 17, 259:
        m, b = system(solver, dtype, order)
        assert_solved(m, b, solver(m, b))


@each_solver
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_nothing_outside_the_operands_is_touched(solver, dtype, isa, monkeypatch):
    """A solver copies what it is given, so the guard pages go around what its kernel gets."""
    iterations = krylov._iterations

    def guarded(inputs, *settings, out, at_end):
        placed = partial(beside_guard_page, at_end=at_end)
        arrays = [np.asarray(getattr(each, "array", each)) for each in inputs]
        state = map_arrays(placed, out)
        iterations(tuple(map(placed, arrays)), *settings, out=state)
        for target, source in zip(out, state, strict=True):
            target[...] = source

    for order, preconditioner in (1, None), (19, "ilu0"), (67, "jacobi"):
        m, b = system(solver, dtype, order)
        a = pc.SparseMatrix(m)
        for at_end in False, True:
            monkeypatch.setattr(krylov, "_iterations", partial(guarded, at_end=at_end))
            assert_solved(m, b, solver(a, b, preconditioner=preconditioner))


@each_solver
@pytest.mark.parametrize("preconditioner", ["jacobi", "ilu0"])
def test_results_do_not_depend_on_threads(solver, preconditioner):
    m, b = system(solver, "f8", 13, 11, 210)
    a, before, results = pc.SparseMatrix.from_scipy(m), pc.get_num_threads(), set()
    try:
        for threads in 1, 2, 3:
            pc.set_num_threads(threads)
            found = solver(a, b, preconditioner=preconditioner)
            results.add((found.x.tobytes(), *found[1:]))
    finally:
        pc.set_num_threads(before)
    assert len(results) == 1
    assert_solved(m, b, found)


@each_solver
@pytest.mark.parametrize("kind", ["symmetric", "hermitian", "triangular"])
@pytest.mark.parametrize("diagonal", ["non_unit", "unit"])
def test_descriptors(solver, kind, diagonal):
    m, b = system(pc.cg, "c16" if kind == "hermitian" else "f8", 9, 7)
    solver = pc.gmres if kind == "triangular" else solver
    a = pc.SparseMatrix.from_scipy(m / 8, pc.MatrixDescriptor(kind, "upper", diagonal))
    for view in a, a.T, a.H:
        assert_solved(view.to_scipy(), b, solver(view, b))


def test_blocks_that_are_equal_or_nearly_so():
    m, b = grid(16, 200) + sparse.eye_array(3200), np.arange(3200.0)
    m[1000, 1000], m[2047, 2063] = 9, 0.5
    found = pc.bicgstab(m, b, preconditioner=None, rtol=1e-12)
    assert_solved(m, b, found, 1e-12)
    assert found.iterations < 30


def test_jacobi_solves_a_diagonal_matrix_at_once():
    diagonal = np.array([1e-100, 2j, 3 - 1j, 1e100])
    a = pc.SparseMatrix.from_scipy(sparse.diags_array(diagonal))
    for view, own in (a, diagonal), (a.H, diagonal.conj()):
        x, status, iterations, _ = pc.gmres(view, np.ones(4))
        assert (status, iterations) == (0, 1)
        np.testing.assert_allclose(x, 1 / own)


def test_an_indefinite_matrix_has_its_own_status():
    m = grid(9, 7) - 2 * sparse.eye_array(63)
    assert pc.cg(m, np.ones(63)).status == INDEFINITE
    assert_solved(m, np.arange(63), pc.gmres(m, np.arange(63), restart=10**30))


@pytest.mark.parametrize("preconditioner", ["jacobi", "ic0"])
def test_new_values_reach_the_preconditioner(preconditioner):
    m, b = system(pc.cg, "f4", 9, 7)
    a, b = pc.SparseMatrix.from_scipy(m), b.astype("f8")
    pc.cg(a, b, preconditioner=preconditioner)
    m.setdiag(np.geomspace(8, 1e6, 63))
    a.update_values(m.data)
    updated, fresh = (pc.cg(each, b, preconditioner=preconditioner) for each in (a, m))
    np.testing.assert_array_equal(updated.x, fresh.x)


def test_vectors_as_users_have_them():
    m, b = grid(9, 7), np.arange(63.0)
    expected, frozen = pc.cg(m, b).x, np.frombuffer(b.tobytes())
    for given in b.astype(">f8"), np.repeat(b, 2)[::2], frozen, b.astype("i2"), list(range(63)):
        np.testing.assert_array_equal(pc.cg(m.tocoo(), given, x0=[0] * 63).x, expected)
    pc.cg(m, b, x0=b)
    np.testing.assert_array_equal(b, frozen)
    assert pc.cg(m.astype("f4"), b * 1j).x.dtype == np.complex128
    x, *rest = pc.gmres(sparse.csr_array((0, 0)), [])
    assert (x.shape, rest) == ((0,), [0, 0, 0])


def test_in_a_pipeline():
    m, b = system(pc.cg, "f8", 9, 7)

    def step(a, b, rtol):
        x, _, iterations, _ = pc.cg(a, 2 * b + 1, x0=b, rtol=rtol)
        return x - b, iterations

    a, piped = pc.SparseMatrix.from_scipy(m), pc.pipeline(step)
    for rtol in 1e-3, 1e-9:
        np.testing.assert_equal(piped(a, b, rtol), step(a, b, rtol))


def test_a_signal_ends_a_long_solve():
    def interrupt(*_):
        raise KeyboardInterrupt

    a, b = pc.SparseMatrix.from_scipy(grid(20_000)), np.ones(20_000)
    pc.gmres(a, b, maxiter=1)
    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            pc.gmres(a, b, rtol=1e-12)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"a": np.eye(3)}, TypeError, "a must be a SparseMatrix or a SciPy"),
        ({"a": sparse.eye_array(3, 4)}, ValueError, "a must be square"),
        ({"b": np.ones((3, 1))}, ValueError, r"b must have shape \(3,\)"),
        ({"b": ["a"] * 3}, TypeError, "b must hold"),
        ({"x0": np.ones(4)}, ValueError, "x0 must have shape"),
        ({"preconditioner": "amg"}, ValueError, "preconditioner must be None"),
        ({"preconditioner": np.eye(3)}, TypeError, "preconditioner must be None"),
        ({"preconditioner": grid(4)}, ValueError, "must have shape"),
        ({"preconditioner": grid(3)}, ValueError, "must be triangular"),
        ({"preconditioner": sparse.eye_array(3, k=-1)}, np.linalg.LinAlgError, "singular"),
        ({"rtol": -1}, ValueError, "rtol must not be negative"),
        ({"atol": np.nan}, ValueError, "atol must be"),
        ({"maxiter": -1}, ValueError, "maxiter must be at least 0"),
        ({"maxiter": 2.5}, TypeError, "maxiter"),
        ({"restart": 0}, ValueError, "restart must be at least 1"),
    ],
)
def test_bad_arguments(changed, error, message):
    if sparse.issparse(changed.get("preconditioner")):
        changed = {"preconditioner": pc.SparseMatrix.from_scipy(changed["preconditioner"])}
    with pytest.raises(error, match=message):
        pc.gmres(**{"a": grid(3), "b": np.ones(3)} | changed)


@pytest.mark.parametrize("path", COLLECTION, ids=lambda path: path.stem)
def test_matrices_from_applications(path):
    m = sparse.csr_array(io.mmread(path))
    m = m[: min(m.shape), : min(m.shape)]
    a, b = pc.SparseMatrix.from_scipy(m), m @ np.random.default_rng(0).standard_normal(m.shape[0])
    for solver in SOLVERS:
        x, status, _, residual = solver(a, b, maxiter=100)
        assert (status == 0) == (true_residual(m, x, b) <= 1e-5 * np.linalg.norm(b))
        assert residual == pytest.approx(true_residual(m, x, b), rel=1e-3, abs=1e-12)
    if path.stem in ("494_bus", "bcsstk13", "mhd1280b"):
        assert_solved(m, b, pc.cg(a, b, preconditioner="ic0"))
