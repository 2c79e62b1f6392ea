import re
import runpy

import numpy as np
import pytest
from PIL import Image

from support.effort import EMULATED
from support.process import EXAMPLES, run_example


def test_spotlight_keeps_the_centre_and_darkens_the_corners(tmp_path):
    done = run_example("spotlight.py", "--output", tmp_path)
    assert "same bytes" in done.stdout, done.stderr
    photo, lit = (
        np.array(Image.open(p)) for p in (EXAMPLES / "coffee.jpg", tmp_path / "spotlight.png")
    )
    assert (lit[200, 300] == photo[200, 300]).all()
    assert (lit[-1, -1] < photo[-1, -1] / 2).all()


def test_a_16_bit_photo_is_scaled(tmp_path):
    Image.fromarray(np.full((9, 9), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    run_example("spotlight.py", tmp_path / "deep.png", "--output", tmp_path)
    assert Image.open(tmp_path / "spotlight.png").getpixel((4, 4)) == (64, 64, 64)


def read_photo(path):
    return runpy.run_path(EXAMPLES / "photos.py")["read_photo"](path)


@pytest.mark.parametrize("largest", [65535, 1023])
def test_a_deep_pgm_is_scaled(tmp_path, largest):
    ramp = np.linspace(0, largest, 64 * 64).reshape(64, 64).astype(">u2")
    (tmp_path / "deep.pgm").write_bytes(b"P5 64 64 %d\n" % largest + ramp.tobytes())
    np.testing.assert_allclose(
        read_photo(tmp_path / "deep.pgm")[..., 0], ramp / largest * 255, 0, 1
    )


@pytest.mark.parametrize(
    "levels",
    [
        np.float32([np.nan, 0.2, 1]),
        np.float32([0, 51, 255]),
        np.float32([-100, -60, 100]),
        np.int32([0, 200_000, 1_000_000]),
        np.array([0, 13107, 65535], ">u2"),
    ],
    ids=str,
)
def test_a_deep_tiff_is_scaled(tmp_path, levels):
    Image.fromarray(levels[None]).save(tmp_path / "deep.tif")
    assert read_photo(tmp_path / "deep.tif")[0, :, 0].tolist() == [0, 51, 255]


def test_a_photo_is_read_upright_and_as_it_is_seen(tmp_path):
    indexed = Image.new("P", (2, 1))
    indexed.putpalette([9, 8, 7, 1, 2, 3])
    indexed.putpixel((1, 0), 1)
    indexed.info["transparency"] = 1
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    for image in (indexed, indexed.convert("RGBA")):
        image.save(tmp_path / "turned.png", exif=exif)
        assert read_photo(tmp_path / "turned.png").tolist() == [[[9, 8, 7]], [[255, 255, 255]]]


def test_an_unreadable_photo_is_named(tmp_path):
    done = run_example("spotlight.py", __file__, "--output", tmp_path)
    assert done.stderr.startswith(f"cannot read {__file__}")


def test_the_camera_finds_edges_and_only_the_patch_moving(tmp_path):
    done = run_example("camera.py", "--output", tmp_path, "--laps", "1")
    assert "frames per second" in done.stdout, done.stderr
    edges, motion = (
        np.array(Image.open(tmp_path / f"camera_{name}.png")) for name in ("edges", "motion")
    )
    assert 0.01 < (edges == 255).mean() < 0.5
    assert (motion[80:380, 340:640] == 255).mean() > 0.5
    assert not motion[400:].any()


def test_the_everyday_jobs_each_draw_something(tmp_path):
    done = run_example("everyday.py", "--output", tmp_path)
    assert done.stdout.count(" ms\n") == 7, done.stderr
    tiles = np.array(Image.open(tmp_path / "everyday.png")).reshape(2, 480, 4, 480, 3)
    assert (tiles.std(axis=(1, 3, 4)) > 10).all()


def test_tracking_follows_the_corners_to_where_the_motion_took_them(tmp_path):
    done = run_example("tracking.py", "--output", tmp_path)
    assert done.returncode == 0, done.stderr
    followed, corners = map(int, re.search(r"followed (\d+) of (\d+)", done.stdout).groups())
    assert followed > 0.9 * corners > 100
    assert float(re.search(r"median error ([0-9.]+)", done.stdout)[1]) < 0.1
    assert (np.array(Image.open(tmp_path / "tracking.png")) == (0, 255, 0)).all(2).sum() > 1000


def test_tracking_says_when_a_photo_has_no_corners(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "flat.png")
    done = run_example("tracking.py", tmp_path / "flat.png", "--output", tmp_path)
    assert done.stderr.endswith("has no corner that can be followed\n")


def test_the_kalman_filters_agree_with_numpy_and_beat_their_sensor():
    done = run_example("kalman.py", "--filters", "50" if EMULATED else "3000")
    assert "agree with NumPy" in done.stdout, done.stderr
    assert float(re.search(r"position error ([0-9.]+),", done.stdout)[1]) < 0.3


def test_ic0_saves_conjugate_gradients_half_their_iterations():
    done = run_example("conjugate_gradient.py", "--side", "12")
    assert done.returncode == 0, done.stderr
    _, plain, preconditioned = map(int, re.findall(r"(\d+) iterations", done.stdout))
    assert preconditioned < plain / 2
    assert float(done.stdout.split()[-1]) < 1e-8


def test_conjugate_gradients_recover_from_a_breakdown(tmp_path):
    kershaw = "4 4 8\n1 1 3\n2 1 -2\n2 2 3\n3 2 -2\n3 3 3\n4 1 2\n4 3 -2\n4 4 3\n"
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real symmetric\n{kershaw}")
    done = run_example("conjugate_gradient.py", tmp_path / "a.mtx")
    assert float(done.stdout.split()[-1]) < 1e-8


@pytest.mark.parametrize(
    ("body", "message"),
    [("no numbers\n", "cannot read"), ("2 2 1\n1 2 5\n", "is not symmetric")],
    ids=["unreadable", "unsuitable"],
)
def test_conjugate_gradients_say_what_is_wrong_with_a_file(tmp_path, body, message):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{body}")
    done = run_example("conjugate_gradient.py", tmp_path / "a.mtx")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_terrain_is_fused_and_agrees_with_numpy(tmp_path):
    done = run_example("terrain.py", "--output", tmp_path)
    assert re.search("no level differs by more than [01]$", done.stdout, re.MULTILINE), done.stderr
    assert "NumPy did" not in done.stdout
    assert np.array(Image.open(tmp_path / "terrain.png")).shape == (398, 598, 3)


def test_normals_are_those_of_the_surface(tmp_path):
    done = run_example("normals.py", "--points", "4000", "--output", tmp_path)
    found = re.search(r"4000 normals, on average ([\d.]+) degrees", done.stdout)
    assert found, done.stderr
    assert float(found[1]) < 3
    picture = np.array(Image.open(tmp_path / "normals.png"))
    assert 0.2 < (picture != 255).any(axis=2).mean() < 0.6
