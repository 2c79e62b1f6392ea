"""Writes reference.md from the public signatures and docstrings, and the list of those names."""

import enum
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pycompute
from pycompute._graph.operation import public_names

PAGE = Path(__file__).with_name("reference.md")
STUB = Path(__file__).parents[1] / "pycompute" / "_ops" / "__init__.pyi"

# By the page that explains them, which is named as their package is.
SECTIONS = {
    "kernels": "Kernels, windows and settings",
    "elementwise": "Element-wise operations",
    "filters": "Filters",
    "rank": "Morphology and the median",
    "geometry": "Geometry",
    "color": "Colour and channels",
    "statistics": "Statistics",
    "tone": "Levels and contrast",
    "features": "Features",
    "regions": "Regions",
    "dense": "Dense matrices",
    "sparse": "Sparse matrices",
    "nn": "Neural-network layers",
    "onnx": "ONNX models",
    "opencl": "OpenCL",
    "dask": "Dask",
}

INTRODUCTION = """\
# Reference

<!-- `make reference` writes this page from the docstrings. -->

Every public name. A function that takes `out` is an operation: it also has `validate` and
`configure`, takes device arrays, and may be a step of a pipeline. Where an option is an enum, its
plain string will do.
"""


def public_modules() -> list[ModuleType]:
    names = [each.name for each in pkgutil.iter_modules(pycompute.__path__)]
    extras = [f"pycompute.{name}" for name in names if not name.startswith("_")]
    return [pycompute, *map(importlib.import_module, extras)]


def section_of(module: ModuleType, value: Any) -> str:
    if module is not pycompute:
        name = module.__name__.removeprefix("pycompute.")
        return "opencl" if name == "cl" else name
    path = inspect.unwrap(value).__module__.split(".")
    return path[2] if path[1:2] == ["_ops"] and len(path) > 3 else "kernels"


def call_of(name: str, value: Any) -> str:
    """Annotations are left out, since they name the definitions' private types."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # a compiled class
        return name
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace("'", '"')


def doc_of(name: str, value: Any) -> str:
    doc = inspect.getdoc(value)
    assert doc, f"{name} has no docstring"
    return doc


def members_of(cls: type) -> Iterator[str]:
    """Those of a public base class are listed there."""
    owners = [cls, *(base for base in cls.__bases__ if base.__name__ not in pycompute.__all__)]
    for name in dict.fromkeys(name for owner in owners for name in vars(owner)):
        if name.startswith("_") or inspect.ismemberdescriptor(member := getattr(cls, name)):
            continue
        if callable(member) or inspect.isdatadescriptor(member):
            title = call_of(name, member) if callable(member) else name
            yield f"- `{title}`: {' '.join(doc_of(name, member).split())}"


def entry(name: str, value: Any) -> str:
    parts = [f"### {name}"]
    if isinstance(value, enum.EnumType):
        parts.append(", ".join(f"`{choice}`" for choice in value))
    elif callable(value) and (call := call_of(name, value)) != name:
        parts.append(f"`{call}`")
    parts.append(doc_of(name, value))
    if isinstance(value, type) and not issubclass(value, tuple | enum.Enum):
        parts.append("\n".join(members_of(value)))
    return "\n\n".join(filter(None, parts)) + "\n"


def reference() -> str:
    entries: dict[str, list[str]] = {page: [] for page in SECTIONS}
    for module in public_modules():
        prefix = f"{module.__name__}.".removeprefix("pycompute.")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            entries[section_of(module, value)].append(entry(prefix + name, value))
    parts = [INTRODUCTION]
    for page, title in SECTIONS.items():
        if entries[page]:
            parts += [f"## [{title}]({page}.md)\n", *entries[page]]
    return "\n".join(parts)


def stub() -> str:
    """Shows type checkers the names that `_ops` finds as it is imported."""
    values = {name: inspect.unwrap(value) for name, value in public_names.items()}
    lines = sorted((value.__module__, name[0].islower(), name) for name, value in values.items())
    imports = [f"from {module} import {name} as {name}\n" for module, _, name in lines]
    return "# `make reference` writes this file.\n# ruff: noqa: E501, I001\n# fmt: off\n" + "".join(
        imports
    )


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
    PAGE.write_text(reference(), encoding="utf-8")
