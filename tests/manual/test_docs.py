import pydoc
import re
import runpy
from pathlib import Path

import pytest

import pycompute as pc
from support.effort import EMULATED

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EXAMPLES = {
    page.name: blocks
    for page, text in sorted(PAGES.items())
    if (blocks := re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    and not (EMULATED and "pyopencl" in "".join(blocks))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page):
    names = {}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)
    assert "pc" in names


@pytest.mark.skipif(EMULATED, reason="it imports the extras")
def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert PAGES[ROOT / "docs/reference.md"] == script["reference"](), "run `make reference`"
    assert script["STUB"].read_text() == script["stub"](), "run `make reference`"


def test_help_shows_an_operations_signature():
    assert "erode(src, *, size=3, footprint=None, out=None)" in pydoc.plain(
        pydoc.render_doc(pc.erode)
    )


def test_a_call_that_does_not_fit_the_signature_is_shown_it():
    with pytest.raises(
        TypeError, match=r"usage: erode\(src, \*, size=3, footprint=None, out=None\)"
    ):
        pc.erode([[1]], 5)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([\w./]*)(?:#([\w-]+))?\)", text):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target.read_text("utf-8")), (page.name, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    assert not [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]


def u8(*shape):
    return pc.TensorInfo(shape, "uint8")


def f32(*shape):
    return pc.TensorInfo(shape, "float32")


def flow(**options):
    return pc.optical_flow.validate(u8(9, 9), u8(9, 9), f32(1, 2), **options)


def quantize_down(multiplier=1, shift=1):
    return pc.quantize_down.validate([1], multiplier=multiplier, shift=shift)


# The rows of the table that `validate` can try, by their first two cells.
LIMITS = {
    "Every array | Axes": lambda n: pc.bitwise_not.validate(u8(*[1] * n)),
    "Every array | Bytes": lambda n: pc.bitwise_not.validate(u8(n)),
    "Filters | Each side": lambda n: pc.erode.validate(u8(9, 9), size=n),
    "`optical_flow` | `levels`": lambda n: flow(levels=n),
    "the warps | Each side": lambda n: pc.remap.validate(u8(1, n), f32(1, 1), f32(1, 1)),
    "the warps | Channels": lambda n: pc.remap.validate(u8(1, 1, n), f32(1, 1), f32(1, 1)),
    "`resize` | Each side": lambda n: pc.resize.validate(u8(1, 1), (1, n)),
    "`pad` | Each width": lambda n: pc.pad.validate(u8(1, 1), (0, n, 0, 0)),
    "`histogram` | `bins`": lambda n: pc.histogram.validate(u8(1, 1), bins=n),
    "`histogram` | The magnitude": lambda n: pc.histogram.validate(u8(1, 1), range=(0, n)),
    "`clahe` | Tiles": lambda n: pc.clahe.validate(u8(1, 1), grid=(1, n)),
    "`clahe` | Pixels": lambda n: pc.clahe.validate(u8(1, n), grid=1),
    "`mean_stddev` | Pixels": lambda n: pc.mean_stddev.validate(u8(1, n)),
    "Lists | Rows": lambda n: pc.min_max_location.validate(u8(1, 1), max_locations=n),
    "`contours` | Pixels": lambda n: pc.label.validate(u8(1, n)),
    "Features | Each side": lambda n: pc.canny.validate(u8(1, n), 1, 2),
    "`harris_corners` | Pixels": lambda n: pc.harris_corners.validate(u8(256, -(-n // 256))),
    "Harris | `block`": lambda n: pc.harris_score.validate(u8(9, 9), block=n),
    "Harris | The magnitude": lambda n: pc.harris_score.validate(u8(9, 9), k=n),
    "HOG | `cell`": lambda n: pc.hog_descriptor.validate(u8(9, 9), cell=n),
    "HOG | `block`": lambda n: pc.hog_descriptor.validate(u8(9, 9), block=n),
    "HOG | `bins`": lambda n: pc.hog_descriptor.validate(u8(9, 9), bins=n),
    "`optical_flow` | Each side": lambda n: flow(window=n),
    "`optical_flow` | `iterations`": lambda n: flow(iterations=n, epsilon=n),
    "`SparseMatrix` | Rows": lambda n: pc.SparseMatrix([1.0], [0], [0, 1], (1, n)),
    "Layers | `size`": lambda n: pc.pool.validate(f32(1, 1, 1, 1), "max", stride=n),
    "`quantize_down` | `multiplier`": lambda n: quantize_down(multiplier=n),
    "`quantize_down` | `shift`": lambda n: quantize_down(shift=n),
}


@pytest.mark.parametrize("row", LIMITS)
def test_a_limit_is_as_stated(row):
    (figure,) = re.findall(rf"{re.escape(row)}.*\| (.+) \|", PAGES[ROOT / "docs/accuracy.md"])
    power = re.sub("2(?=[⁰¹²³⁴-⁹])", "2**", figure)
    limit = eval(power.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹−", "0123456789-", ",")))
    LIMITS[row](limit)
    with pytest.raises(ValueError, match=r"got|most|limit"):
        LIMITS[row](limit + 1)
