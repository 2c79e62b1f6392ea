"""What detectors do with boxes, for other definitions."""

import math

from pycompute._graph.nodes import Layout, Read, Write, node, typed
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import I32, Shape, Tensor
from pycompute._ops.indexing.ranking import ranking_cost

NANOSECONDS_PER_PAIR, NANOSECONDS_PER_POOLED = 0.3, 1.5


@Operation
def suppress_boxes(
    boxes: Tensor,
    scores: Tensor,
    most: int,
    most_overlap: float,
    least_score: float | None,
    centred: bool,
) -> Tensor:
    """The boxes that each image and class keeps, by falling score, and then -1 up to `most`.

    `boxes` is float32 `(images, count, 4)` and `scores` `(images, classes, count)`. Only the CPU
    has it, since the number of boxes is needed next.
    """
    (images, classes, count), most = scores.shape, int(most)
    each = ranking_cost(count, most) + most * most * NANOSECONDS_PER_PAIR
    return node(
        "suppress_boxes",
        [Read(each, layout=Layout.DENSE) for each in (boxes, scores)],
        [Write((images, classes, most), I32, Layout.DENSE)],
        cost=images * classes * each,
        cuts=None,
        forks=True,
        centred=int(centred),
        most_overlap=most_overlap,
        has_least_score=int(least_score is not None),
        least_score=0 if least_score is None else least_score,
    )[0]


def pool_regions(
    images: Tensor,
    boxes: Tensor,
    owners: Tensor,
    bins: Shape,
    *,
    aligns: bool,
    scale: float,
    shift: float = 0,
    least_length: float = -math.inf,
    samples: int = 0,
    takes_maximum: bool = True,
) -> Tensor:
    """`(regions, *bins, channels)`, from NHWC images. `owners` has each box's image, as int64.

    A box is `(left, top, right, bottom) * scale - shift`. If it `aligns`, a bin has bilinear
    samples; otherwise it is the maximum of the pixels that it touches.
    """
    shape = len(boxes), *bins, images.shape[3]
    return node(
        typed("align_regions" if aligns else "pool_regions", images.dtype),
        [Read(each, layout=Layout.DENSE) for each in (images, boxes, owners)],
        [Write(shape, images.dtype, Layout.DENSE)],
        cost=math.prod(shape) * NANOSECONDS_PER_POOLED,
        cuts=None,
        forks=True,
        scale=scale,
        shift=shift,
        least_length=least_length,
        samples=samples,
        takes_maximum=int(takes_maximum),
    )[0]
