"""Worker processes on loopback."""

import logging
import os
import re
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, Event, LocalCluster, futures_of, wait
from PIL import Image

import pycompute as pc
from pycompute.dask import apply
from support.arrays import arrays_in, assert_identical
from support.chunks import computed, noise
from support.process import run_example, run_python

PATIENCE = 240  # seconds
CHUNKS = (1, 60, 0, 37, 52, 50), (90, 3, 57)
IMAGE = noise((200, 150))


@pytest.fixture
def client(tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_worker_that_is_killed_midway_changes_no_result(client):
    taps = pc.constant(np.ones((3, 5), np.int8))

    @pc.pipeline
    def survey(gray):
        soft = pc.filter2d(gray, taps, divisor=15)
        small = pc.pyramid_down(soft)
        return pc.sobel(soft), small, pc.histogram(small), pc.min_max_location(soft)

    def read(block, block_id=None):
        if block_id == (5, 2):
            Event("last chunk").wait(PATIENCE)
        return block

    source = da.from_array(IMAGE, CHUNKS).map_blocks(read, meta=IMAGE[:0, :0])
    lazy = client.persist(arrays_in(apply(survey, source), da.Array))
    first = [each for each in futures_of(lazy[0]) if each.key[1:] == (0, 0)]
    wait(first, PATIENCE)
    assert not all(each.done() for each in futures_of(lazy))
    (holder, *_), *_ = client.who_has(first).values()
    os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
    Event("last chunk").set()
    assert_identical(computed(lazy, client), survey(IMAGE))
    assert holder not in client.nthreads()

    a, b = noise((9, 4, 4), "float64"), noise((4, 3), "float64")
    product = apply(pc.gemm, da.from_array(a, ((1, 5, 3), 3, 2)), pc.constant(b))
    assert_identical(computed(product, client), a @ b)


def test_the_example_agrees_with_a_call(tmp_path):
    done = run_example("large_image.py", "--side", "2500", "--output", tmp_path)
    assert "100% Completed" in done.stdout, done.stderr
    assert "the same bytes" in done.stdout
    assert 1 < float(re.search(r"([0-9.]+)% of the pixels", done.stdout)[1]) < 50
    assert np.array(Image.open(tmp_path / "large_image.png")).shape == (625, 625)


def test_a_pipeline_in_main_travels_by_cloudpickle():
    dump = """
        import cloudpickle, pycompute as pc
        @pc.pipeline
        def brighter(x, *, amount=2): return pc.add(x, amount)
        print(cloudpickle.dumps(brighter).hex())
    """
    load = f"""
        import pickle
        brighter = pickle.loads(bytes.fromhex("{run_python(dump)}"))
        print(brighter.__qualname__, brighter([1]))
    """
    assert run_python(load) == "brighter [3]"
