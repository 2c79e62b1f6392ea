"""Bounds on the recipes that programs and kernels keep. The oldest go first.

Each program and each kernel has its own dictionary of recipes, so that they go when it does. All
callers hold the device lock.
"""

import weakref
from typing import Any, TypeAlias

from pycompute._backends.opencl.lowering.job import Recipe

MOST_KEYS = 64  # of one dictionary
MOST_OF_A_KEY = 64  # which differ in the numbers that they accept
MOST_RECIPES, MOST_BYTES = 2048, 256 << 20  # of all dictionaries


class Variants(list[Recipe]):
    """The recipes of one key. Unlike a plain list, it can be referred to weakly."""

    is_for_calls = False


Recipes: TypeAlias = dict[Any, Variants]

_homes: weakref.WeakKeyDictionary[Recipe, weakref.ref[Variants]] = weakref.WeakKeyDictionary()


def _drop(recipe: Recipe) -> None:
    variants = _homes.pop(recipe)()
    if variants is not None:
        variants.remove(recipe)


def keep(recipes: Recipes, key: Any, recipe: Recipe, *, is_for_calls: bool) -> None:
    """The new recipe stays, however large it is."""
    if key not in recipes and len(recipes) >= MOST_KEYS:
        del recipes[next(iter(recipes))]
    variants = recipes.setdefault(key, Variants())
    if len(variants) >= MOST_OF_A_KEY:
        _drop(variants[0])
    kept = list(_homes)
    count, nbytes = len(kept), recipe.nbytes + sum(each.nbytes for each in kept)
    for oldest in kept:
        if count < MOST_RECIPES and nbytes <= MOST_BYTES:
            break
        count, nbytes = count - 1, nbytes - oldest.nbytes
        _drop(oldest)
    variants.append(recipe)
    variants.is_for_calls, _homes[recipe] = is_for_calls, weakref.ref(variants)


def forget_those_of_calls() -> None:
    """So that calls take up new tuning results."""
    for recipe, home in list(_homes.items()):
        if (variants := home()) is not None and variants.is_for_calls:
            _drop(recipe)
