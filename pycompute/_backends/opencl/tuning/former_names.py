"""Stored choices keep applying when a primitive is renamed, or merged into another."""

from collections.abc import Mapping
from typing import TypeVar

Value = TypeVar("Value")

# From each `Job.tuning_name` that a release has stored choices under, to the present one.
PRESENT_NAMES: dict[str, str] = {}


def with_present_names(choices: Mapping[str, Value]) -> dict[str, Value]:
    """The keys are `<tuning name>.<choice>`. One that has the present name wins over a former."""
    renamed, present = {}, {}
    for key, value in choices.items():
        name, _, choice = key.partition(".")
        if name in PRESENT_NAMES:
            renamed[f"{PRESENT_NAMES[name]}.{choice}"] = value
        else:
            present[key] = value
    return renamed | present
