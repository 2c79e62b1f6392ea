"""Running a case's calls."""

from support.arrays import arrays_in, assert_identical


def whole_result(case, call):
    """Unlike a call's, its lists keep their unused rows, so it has the shapes that `out` needs."""
    kernel = call(case.operation.configure)
    kernel.run()
    return kernel.out


def _integers(result):
    return [each for each in arrays_in(result) if each.dtype.kind in "iub"]


def check_against_the_cpu(case, call, result):
    """A kernel's result from a device has the CPU's integers, and matches the reference."""
    assert_identical(_integers(result), _integers(whole_result(case, call)), call)
    rows = [slice(len(each)) if each.ndim else ... for each in arrays_in(call(case.operation))]
    valid = [each[part] for each, part in zip(arrays_in(result), rows, strict=True)]
    call.check(valid, call(case.reference))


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
