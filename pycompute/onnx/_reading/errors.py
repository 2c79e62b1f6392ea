"""What is wrong with a model, in words that name the place."""

from collections.abc import Iterable

MOST_LISTED = 100


class UnsupportedModelError(NotImplementedError, ValueError):
    """The model needs operators, types or attributes that are not supported. It lists them all."""


def refuse(problems: Iterable[str]) -> None:
    if listed := sorted(problems):
        lines = listed[:MOST_LISTED] + ["and more"] * (len(listed) > MOST_LISTED)
        raise UnsupportedModelError("\n  ".join(["the model needs what is not supported:", *lines]))


def malformed(reason: str) -> ValueError:
    return ValueError(f"the model is malformed: {reason}")


def quoted(text: object) -> str:
    """Names come from the file, so they may be of any length, and hold anything."""
    return repr(text[:200] if isinstance(text, str | bytes) else text)
