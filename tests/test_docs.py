import re
from pathlib import Path

import pytest

from support.effort import EMULATED

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: blocks
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    and not (EMULATED and "pyopencl" in "".join(blocks))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page):
    names = {}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)
    assert "pc" in names
