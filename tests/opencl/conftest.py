import pytest

from support.device import sample


def _is_for(item, names, value):
    names = names.replace(" ", "").split(",") if isinstance(names, str) else names
    values = [value] if len(names) == 1 else value
    return all(item.callspec.params[name] is each for name, each in zip(names, values, strict=True))


def pytest_itemcollected(item):
    """Skips the variants that a `sample` leaves out."""
    for mark in list(item.iter_markers("parametrize")):
        names, values = mark.args[:2]
        for value, target in values.left_out() if isinstance(values, sample) else ():
            if _is_for(item, names, value):
                item.add_marker(pytest.mark.skip(f"`make {target}` runs this variant"))
