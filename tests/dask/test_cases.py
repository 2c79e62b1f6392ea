"""Every case, in awkward chunks: the in-memory result, or a refusal by name."""

from functools import partial

import numpy as np
import pytest

from cases import CASES
from pycompute.dask import apply
from support.arrays import arrays_in, assert_identical
from support.calls import check_against_the_cpu, whole_result
from support.chunks import computed, unevenly

MOST_CALLS = 8

# A new operation is expected to work, unless it is listed here.
REFUSED = """
    activation_gradient batch_norm batch_norm_gradient canny clahe col2im conv2d deconv2d
    depthwise_conv2d dequantize dynamic_quantize fast_corners fully_connected_gradient gemmlowp
    harris_corners hog_descriptor hog_detect im2col integral l2_normalize local_response_norm
    locally_connected optical_flow pad permute pool quantize quantize_down quantized_conv2d
    roi_pool softmax softmax_gradient spmm spmv spsv warp_affine warp_perspective
    distance_transform
""".split()  # noqa: SIM905
COLOUR = ["channel_combine", "channel_extract", "color_convert"]


def may_be_refused(name, call):
    """4:2:0, planes of another size than the image, or planes that are not all read."""
    words = {each for each in (*call.args, *call.options.values()) if isinstance(each, str)}
    takes_planes_apart = name != "color_convert" or isinstance(call.args[0], list | tuple)
    return name in COLOUR and bool(
        words & {"nv12", "nv21", "i420"}
        or (takes_planes_apart and words & {"yuyv", "uyvy", "yuv444"})
    )


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_result_or_is_refused(name):
    case, rng = CASES[name], np.random.default_rng(0)
    calls = case.at(14, 37)
    for call in calls if name in COLOUR else calls[:: -(-len(calls) // MOST_CALLS)]:
        attempt = partial(call, partial(apply, case.operation), partial(unevenly, rng=rng))
        if name in REFUSED:
            with pytest.raises(ValueError, match=f"^{name} cannot run on chunks.*element-wise"):
                attempt()
            continue
        try:
            result = computed(attempt())
        except ValueError as error:
            if str(error).startswith(f"{name} cannot run") and may_be_refused(name, call):
                continue
            raise
        if name == "regions":  # its lists keep their spare rows
            check_against_the_cpu(case, call, result)
        elif any(each.dtype.kind == "f" for each in arrays_in(result)):
            call.check(result, call(case.reference))
        else:
            assert_identical(result, whole_result(case, call), call)
