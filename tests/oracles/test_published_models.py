"""Real models beside onnxruntime. `make test-models` adds those that must be exported first."""

import os

import pytest
from pyopencl.array import to_device

from benchmarks.models.agreement import FLOAT_VERSIONS, check
from benchmarks.models.making import MODELS, feed_for, model_file
from pycompute.onnx import load
from support.device import queue
from support.process import run_example

EVERY = os.environ.get("PYCOMPUTE_TEST_MODELS") == "all"
NAMES = list(MODELS) if EVERY else ["minilm", "minilm_quantized", "piper"]
ON_DEVICE = [name for name in MODELS if name not in (*FLOAT_VERSIONS, "piper")]


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
    if not EVERY:  # the workers would write the same files
        monkeypatch.setenv("MODELS_FOLDER", str(tmp_path))


@pytest.mark.parametrize("name", NAMES)
def test_a_model_agrees_with_onnxruntime(name):
    path = model_file(name)
    check(name, load(path).run(None, feed_for(path)))


@pytest.mark.skipif(not EVERY, reason="`make test-models` runs it; PoCL takes minutes")
@pytest.mark.parametrize("name", ON_DEVICE)
def test_a_model_runs_on_a_device(name):
    path = model_file(name)
    feed = {key: to_device(queue(), array) for key, array in feed_for(path).items()}
    check(name, [each.get() for each in load(path).run(None, feed)])


def test_the_photo_is_classified():
    done = run_example("classify.py")
    assert "espresso" in done.stdout.partition("\n")[0], done.stderr
    assert run_example("classify.py", "--model", __file__).stderr.startswith("cannot use")


def test_the_sentence_on_profiling_answers_the_question():
    done = run_example("similarity.py")
    lines = done.stdout.splitlines()
    assert len(lines) == 6, done.stderr
    assert "Profile first" in lines[1]
    assert "dough" in lines[3] + lines[4]
