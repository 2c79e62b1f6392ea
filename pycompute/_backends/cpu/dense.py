"""Whether products and solvers take small matrices many at a time, or share out each large one."""

import math

from pycompute._backends.cpu.endings import meets_a_residual, offer_ending
from pycompute._pycompute import Node, lowers

# Measured: beyond these, the GEMM driver's packing repays its set-up.
LARGEST_SMALL_PRODUCT = {4: 40, 8: 32}  # by the size of a number
LONGEST_THIN_SIDE = 128
MOST_THIN_TERMS = 4096

BLOCK_BYTES, BLOCK_DEPTHS = 256 << 10, (64, 256)  # of the second factor, as in gemm_block.h

# Measured with 32-byte vectors: the orders at which the solvers' two regimes are about as fast.
VECTOR_BYTES = 32
LARGEST_ORDER = {4: 48, 8: 32}
LARGEST_ORDER_WITH_MANY_SIDES = 12  # which fill the vectors of the blocked kernels
LARGEST_SHARED_ORDER = 64  # of a matrix that many systems share; MOST_SMALL_ORDER in C
MANY_SIDES = 32
MANY_SYSTEMS = 64
LARGEST_INVERSE = {4: 32, 8: 20}
# QR across the batch: the most rows, and the most entries of a matrix.
MOST_REFLECTED_ROWS, MOST_REFLECTED_ENTRIES = 256, {4: 2304, 8: 1024}
SMALL_SLOWDOWN = 3  # small matrices run far below the peak that a definition's cost assumes


def product(node: Node) -> None:
    """A batch is finished one matrix at a time, unless its matrices all share the second factor."""
    (result,), inner = node.outputs, node.reads[0].tensor.shape[-1]
    depth = min(max(inner, BLOCK_DEPTHS[0]), BLOCK_DEPTHS[1])
    has_whole_rows = result.shape[-1] * depth * result.dtype.itemsize <= BLOCK_BYTES
    # A residual comes from memory, which is slower in parts of rows than in a pass of its own.
    if has_whole_rows or not meets_a_residual(result):
        apart = node.attributes["batch_axes"] if node.reads[1].tensor.ndim > 2 else 0
        offer_ending(node, math.prod(result.shape[apart:]))


@lowers("fully_connected")
def fully_connected(node: Node) -> None:
    if node.attributes.get("shares_weights"):
        node.kernel = "fully_connected_panels"
        offer_ending(node, node.outputs[0].size)
    else:
        product(node)


@lowers("gemm")
def gemm(node: Node) -> None:
    a = node.reads[0].tensor
    rows, inner, columns = *a.shape[-2:], node.outputs[0].shape[-1]
    longest = max(rows, inner, columns)
    is_thin = longest <= LONGEST_THIN_SIDE and rows * inner * columns <= MOST_THIN_TERMS
    is_small = is_thin or longest <= LARGEST_SMALL_PRODUCT[a.dtype.itemsize]
    if is_small and not node.attributes.get("transpose"):
        node.kernel, node.forks = "gemm_small", False
    else:
        product(node)


def works_across_the_batch(node: Node) -> bool:
    """Whether each lane of a vector takes a matrix of its own."""
    matrix, leading = node.reads[0].tensor, node.attributes["batch_axes"]
    order, itemsize, shape = matrix.shape[-1], matrix.dtype.itemsize, node.outputs[0].shape
    systems = math.prod(shape[:leading])
    if node.primitive == "inv":
        largest = LARGEST_INVERSE[itemsize]
    elif len(node.reads) > 1 and math.prod(shape[leading:]) >= MANY_SIDES * order:
        largest = LARGEST_ORDER_WITH_MANY_SIDES
    elif systems >= MANY_SYSTEMS and math.prod(matrix.shape[:-2]) == 1:
        largest = LARGEST_SHARED_ORDER
    else:
        largest = LARGEST_ORDER[itemsize]
    lanes_in_use = min(systems * itemsize / VECTOR_BYTES, 1)
    return order <= largest * lanes_in_use


def _choose_regime(node: Node, *, across_the_batch: bool) -> None:
    if across_the_batch:
        node.kernel, node.cost = node.primitive + "_small", SMALL_SLOWDOWN * node.cost
    else:
        node.kernel, node.forks = node.primitive + "_blocked", True


@lowers("lu", "cholesky", "det", "inv", "solve", "solve_lu", "solve_cholesky", "solve_triangular")
def solver(node: Node) -> None:
    _choose_regime(node, across_the_batch=works_across_the_batch(node))


@lowers("qr", "lstsq")
def householder(node: Node) -> None:
    matrix, leading = node.reads[0].tensor, node.attributes["batch_axes"]
    (rows, columns), itemsize = matrix.shape[-2:], matrix.dtype.itemsize
    lanes_in_use = min(math.prod(node.outputs[0].shape[:leading]) * itemsize / VECTOR_BYTES, 1)
    is_small = rows * columns <= MOST_REFLECTED_ENTRIES[itemsize] * lanes_in_use**2
    has_many_sides = len(node.reads) > 1 and math.prod(node.outputs[0].shape[leading:]) >= (
        MANY_SIDES * columns * lanes_in_use
    )
    _choose_regime(
        node, across_the_batch=is_small and rows <= MOST_REFLECTED_ROWS and not has_many_sides
    )
