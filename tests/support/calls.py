"""Running a case's calls."""


def whole_result(case, call):
    """Unlike a call's, its lists keep their unused rows, so it has the shapes that `out` needs."""
    kernel = call(case.operation.configure)
    kernel.run()
    return kernel.out


def uneven_tiling(window, rng):
    pieces = [window]
    for _ in range(11):
        piece = pieces.pop(rng.integers(len(pieces)))
        axis = rng.integers(max(len(window.shape), 1))
        granules = -(-piece.shape[axis] // window.steps[axis]) if window.shape else 1
        if granules < 2:
            pieces.append(piece)
            continue
        cut, before = rng.integers(1, granules) * window.steps[axis], (slice(None),) * axis
        pieces += [piece[(*before, slice(cut))], piece[(*before, slice(cut, None))]]
    return [pieces[index] for index in rng.permutation(len(pieces))]
