"""Batches of matrices on either side of being singular to working precision."""

import numpy as np


def _turned(a):
    return a.swapaxes(-1, -2)


def _laplacian(links):
    links = links + _turned(links)
    return np.eye(links.shape[-1]) * links.sum(axis=-1)[:, None] - links


def _draw(count, order):
    rng = np.random.default_rng([order, count])
    return (
        lambda *shape: rng.standard_normal((count, *shape)),
        lambda *shape: 10 ** rng.uniform(-4, 4, (count, *shape)),
    )


def semidefinite(dtype, count, order):
    """Gram matrices of too few vectors, and the Laplacians of a path and of a complete graph."""
    normal, scales = _draw(count, order)
    tall = [normal(order, order - 1), normal(order, order // 2) * scales(order, 1)]
    path = abs(normal(order, order)) * np.eye(order, k=1)
    complete = abs(normal(1, 1)) * np.tri(order, k=-1)
    grams = [each @ _turned(each) for each in tall]
    return np.concatenate([*grams, _laplacian(path), _laplacian(complete)]).astype(dtype)


def singular(dtype, count, order):
    normal, scales = _draw(count, order)
    product = normal(order, order - 1) @ normal(order - 1, order)
    # Where the rows have zeros, a pivot may come of noise without any cancellation of its own.
    hollow = normal(order, order).round()
    hollow[:, order // 2] = 0.1 * hollow[:, 0]
    kinds = [
        product,
        product * scales(order, 1),
        product * scales(1, order),
        hollow,
        _turned(hollow),
    ]
    return np.concatenate([*kinds, semidefinite(dtype, count, order)]).astype(dtype)


def _graded(dtype, left, right):
    values = np.geomspace(1, 50 * np.finfo(dtype).eps, left.shape[-1])
    return np.linalg.qr(left).Q * values @ _turned(np.linalg.qr(right).Q)


def definite(dtype, count, order):
    """Ill-conditioned, or badly scaled."""
    normal, scales = _draw(count, order)
    basis, wide = normal(order, order), normal(order, 3 * order) * scales(order, 1) ** 4
    return np.concatenate([_graded(dtype, basis, basis), wide @ _turned(wide)]).astype(dtype)


def regular(dtype, count, order):
    normal, scales = _draw(count, order)
    plain, rows, columns = normal(order, order), scales(order, 1), scales(1, order)
    kinds = [plain, plain * rows**3, plain * columns**7, plain * rows * columns, np.triu(plain)]
    diagonal = np.eye(order) * rows**8
    return np.concatenate([*kinds, diagonal, _graded(dtype, plain, plain[:, ::-1])]).astype(dtype)


def check_statuses(lu, cholesky, solve, dtype, count, order):
    good, bad = regular(dtype, count, order), singular(dtype, count, order)
    mixed = np.random.default_rng(0).permutation(len(good) + len(bad))
    a, fails = np.concatenate([good, bad])[mixed], mixed >= len(good)
    for result, *_, status in (lu(a), solve(a, np.ones((len(a), order, 1), dtype))):
        np.testing.assert_array_equal(status != 0, fails)
        assert np.isnan(result[fails]).all()
    good, bad = definite(dtype, count, order), semidefinite(dtype, count, order)
    for upper in (False, True):
        factor, status = cholesky(np.concatenate([good, bad]), upper=upper)
        np.testing.assert_array_equal(status != 0, np.arange(len(status)) >= len(good))
        assert np.isnan(factor[len(good) :]).all()
