import numpy as np
import pytest

import pycompute as pc
from pycompute.onnx import load
from support.device import to_device
from support.models import model, node, small_classifier, small_encoder, tokens


def on_device(feed):
    return {name: to_device(array) for name, array in feed.items()}


def assert_close(got, expected):
    np.testing.assert_allclose(got.get(), expected, atol=1e-4 * abs(expected).max())


def test_a_text_model_takes_device_arrays_and_checks_its_tokens():
    loaded, feed = load(small_encoder(1)), tokens((2, 9))
    assert_close(loaded(**on_device(feed)), loaded(**feed))
    assert_close(pc.pipeline(lambda ids: loaded(ids))(**on_device(feed)), loaded(**feed))
    with pytest.raises(TypeError, match="call it instead"):
        loaded.configure(**on_device(feed))
    feed["ids"][1, 3] = 50
    with pytest.raises(IndexError, match="size 50"):
        loaded(**on_device(feed))


def test_a_vision_model_is_a_step_on_a_device():
    proto, feed = small_classifier()
    loaded = load(proto)
    kernel = pc.pipeline(lambda x: loaded(x)).configure(**on_device(feed))
    kernel.run()
    assert_close(kernel.out, loaded(**feed))


def test_names_stay_text_and_values_come_back_for_a_shape():
    name = '*/ #error "\n'
    nodes = [node("n = Neg x", name=name), node("y = Expand one n")]
    nodes[0].output[0] = nodes[1].input[1] = name
    feed = {"x": np.int64([-2, -3])}
    loaded = load(model(nodes, feed, one=np.float32(1)))
    assert loaded(**on_device(feed)).get().tolist() == [[1] * 3] * 2


def test_inputs_must_be_in_one_place():
    x = np.ones(3, np.float32)
    with pytest.raises(TypeError, match="some inputs are on a device"):
        load(model([node("y = Add a b")], {"a": x, "b": x}))(x, to_device(x))
