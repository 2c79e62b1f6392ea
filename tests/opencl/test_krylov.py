"""The iterative solvers on a device."""

import numpy as np
import pytest

import pycompute as pc
from support.device import queue, sample, to_device, to_host
from support.krylov import CHECKS, SOLVERS, Checks, assert_solved, system

ON_DEVICE = Checks(lambda a: a.to_device(queue()), to_device, to_host)
DTYPES = ["f8", "c8", "f4", "c16"]
QUICK = [Checks.preconditioners, Checks.iterates, Checks.long_rows]


@pytest.mark.parametrize("check", sample(CHECKS, quick=QUICK, paths=QUICK))
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", sample(DTYPES, paths=DTYPES[:1]))
def test_solvers(check, solver, dtype):
    check(ON_DEVICE, solver, dtype)


def test_strided_vectors_and_pipelines():
    m, b = system(pc.cg, "f8", 9, 7)
    a = pc.SparseMatrix.from_scipy(m).to_device(queue())
    expected = ON_DEVICE.solve(pc.cg, a, b)
    assert_solved(m, b, expected)
    strided = to_device(np.repeat(b, 2)[1::2])
    np.testing.assert_array_equal(to_host(pc.cg(a, strided).x), expected.x)
    piped = pc.pipeline(lambda b: pc.spmv(a, pc.cg(a, pc.spmv(a, b), rtol=1e-12).x))
    np.testing.assert_allclose(to_host(piped(to_device(b))), m @ b, atol=1e-10)


def test_the_matrix_and_the_vectors_are_in_one_place():
    m, b = system(pc.cg, "f8", 3)
    for arguments in (m, to_device(b)), (pc.SparseMatrix.from_scipy(m).to_device(queue()), b):
        with pytest.raises(TypeError, match="a and b must both be on the host"):
            pc.cg(*arguments)
