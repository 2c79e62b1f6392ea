"""What the iterative solvers must do, on the host and on a device alike."""

import numpy as np
import pytest
from scipy import linalg as dense_linalg
from scipy import sparse
from scipy.sparse import linalg

import pycompute as pc
from support.sparse import arrow, grid, numbers

SOLVERS = [pc.cg, pc.bicgstab, pc.gmres]
OUT_OF_ITERATIONS, BROKE_DOWN, STAGNATED, INDEFINITE, NOT_FINITE = range(1, 6)


def system(solver, dtype, *sides):
    """A grid with an uneven diagonal, which is Hermitian only if the solver needs that."""
    m, rng = grid(*sides), np.random.default_rng(sides)
    drift = sparse.triu(m, 1) * (0.2j if np.dtype(dtype).kind == "c" else 0.2)
    m = m + drift + (drift.conj().T if solver is pc.cg else -drift.T)
    m = m + sparse.diags_array(rng.uniform(1, 4, m.shape[0]))
    return sparse.csr_array(m.astype(dtype)), numbers(rng, dtype, m.shape[0])


def norm(vector):
    return dense_linalg.norm(vector.astype(complex))  # which scales, unlike NumPy's


def true_residual(m, x, b):
    return norm(b.astype(complex) - m.astype(complex) @ x.astype(complex))


def assert_solved(m, b, solution, rtol=1e-5):
    x, status, _, residual = solution
    expected = true_residual(m, x, b)
    assert status == 0
    assert expected <= 1.001 * rtol * norm(b)
    assert residual == pytest.approx(expected, rel=1e-3, abs=1e-14 * norm(b))


class Checks:
    """`move` and `move_array` take a matrix and a vector to the back end, and `fetch` back."""

    def __init__(self, move, move_array, fetch):
        self.move, self.move_array, self.fetch = move, move_array, fetch

    def solve(self, solver, m, b, **options):
        a = m if isinstance(m, pc.SparseMatrix) else self.move(pc.SparseMatrix.from_scipy(m))
        if "x0" in options:
            options["x0"] = self.move_array(options["x0"])
        found = solver(a, self.move_array(b), **options)
        return found._replace(x=self.fetch(found.x))

    def preconditioners(self, solver, dtype):
        m, b = system(solver, dtype, 7, 6, 5)
        a, counts = self.move(pc.SparseMatrix.from_scipy(m)), []
        factors = ("ic0", pc.ic0(a)) if solver is pc.cg else ("ilu0", pc.ilu0(a))
        for preconditioner in None, "jacobi", *factors:
            found = self.solve(solver, a, b, preconditioner=preconditioner)
            assert found.x.dtype == dtype
            assert_solved(m, b, found)
            counts.append(found.iterations)
        assert counts[0] >= counts[1] > counts[2] == counts[3]
        assert_solved(m.conj().T, b, self.solve(solver, a.H, b))
        assert_solved(m.T, b, self.solve(solver, a.T, b, preconditioner="ilu0"))

    def iterates(self, solver, dtype):
        """A wrong recurrence may still converge, through its restarts."""
        m, b = system(solver, dtype, 9, 7)
        x0 = b[::-1].copy()
        ours = {"restart": 3, "maxiter": 6} if solver is pc.gmres else {"maxiter": 6}
        theirs = {"restart": 3, "maxiter": 2} if solver is pc.gmres else ours
        found = self.solve(solver, m, b, x0=x0, preconditioner=None, rtol=0, **ours)
        expected, _ = getattr(linalg, solver.__name__)(m, b, x0, rtol=0, **theirs)
        assert found[1:3] == (OUT_OF_ITERATIONS, 6)
        np.testing.assert_allclose(found.x, expected, atol=100 * np.finfo(dtype).eps)

    def starts(self, solver, dtype):
        m, b = system(solver, dtype, 9, 7)
        x = self.solve(solver, m, b).x
        again = self.solve(solver, m, b, x0=x)
        assert again[1:3] == (0, 0)
        np.testing.assert_array_equal(again.x, x)
        assert_solved(m, b, self.solve(solver, m, b, x0=1e9 * b))
        zero = self.solve(solver, m, 0 * b, x0=x)
        assert zero[1:] == (0, 0, 0)
        assert not zero.x.any()
        assert_solved(m, b, self.solve(solver, m, b, rtol=0, atol=1e-3 * norm(b)), 1e-3)
        assert self.solve(solver, m, b, atol=1e300)[1:3] == (0, 0)
        assert self.solve(solver, m, b, maxiter=0)[1:3] == (OUT_OF_ITERATIONS, 0)

    def scales(self, solver, dtype):
        m, b = system(solver, dtype, 9, 7)
        huge = 2.0 ** (np.finfo(dtype).maxexp - 30)
        for preconditioner in None, "jacobi", "ilu0":
            usual = self.solve(solver, m, b, preconditioner=preconditioner).iterations
            for of_a, of_b in (huge, huge), (1 / huge, 1 / huge), (1, huge), (1 / huge, 1):
                scaled = (m * of_a).astype(dtype), b * of_b
                found = self.solve(solver, *scaled, preconditioner=preconditioner)
                assert_solved(*scaled, found)
                assert found.iterations == usual
        assert self.solve(solver, (m / huge).astype(dtype), b * huge).status == NOT_FINITE
        assert self.solve(solver, (m * huge).astype(dtype), b / huge).status == STAGNATED

    def underflow(self, solver, dtype):
        """x can only be a whole number of the smallest steps, which may miss b by a tenth."""
        b = np.array([np.finfo(dtype).smallest_subnormal], dtype)
        for entry, status in (0.3, STAGNATED), (0.25, 0):
            m = sparse.csr_array(np.array([[entry]], dtype))
            assert self.solve(solver, m, b, preconditioner=None).status == status

    def failures(self, solver, dtype):
        m, b = system(solver, dtype, 9, 7)
        assert self.solve(solver, m, b, rtol=1e-30).status == STAGNATED
        for bad in np.nan, np.inf:
            spoiled, vector = m.copy(), b.copy()
            spoiled.data[17] = vector[5] = bad
            assert self.solve(solver, spoiled, b).status == NOT_FINITE
            assert self.solve(solver, m, vector).status == NOT_FINITE
            assert self.solve(solver, m, b, x0=vector).status == NOT_FINITE
        shift = sparse.csr_array(np.roll(np.eye(63, dtype=dtype), 1, axis=0))
        first = np.eye(63, dtype=dtype)[0]
        expected = {pc.cg: INDEFINITE, pc.bicgstab: BROKE_DOWN, pc.gmres: STAGNATED}[solver]
        assert self.solve(solver, shift, first).status == expected
        assert self.solve(solver, shift, first, preconditioner="ilu0")[1:] == (BROKE_DOWN, 0, 1)
        empty = self.solve(solver, sparse.csr_array((63, 63), dtype=dtype), first)
        assert empty[1:] == (INDEFINITE if solver is pc.cg else BROKE_DOWN, 0, 1)

    def long_rows(self, solver, dtype):
        for order in 500, 1500:
            m = arrow(order, 3).astype(dtype)
            b = numbers(np.random.default_rng(0), dtype, order)
            assert_solved(m, b, self.solve(solver, m, b, rtol=1e-4), 1e-4)


CHECKS = [
    getattr(Checks, name)
    for name in [
        "preconditioners",
        "iterates",
        "starts",
        "scales",
        "underflow",
        "failures",
        "long_rows",
    ]
]
