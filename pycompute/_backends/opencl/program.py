"""The device's side of a program, which makes its recipes."""

import weakref
from typing import Any

import numpy as np

from pycompute._backends.opencl.lowering import kept_recipes
from pycompute._backends.opencl.lowering.job import Recipe
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.recipes import RecipeMaker
from pycompute._backends.opencl.runtime.device import Device
from pycompute._backends.opencl.runtime.upload import Upload
from pycompute._backends.opencl.tuning import store
from pycompute._backends.opencl.tuning.identity import Identity
from pycompute._pycompute import DeviceBinding, Origin, Program, Window


class DeviceProgram:
    """What all calls and kernels of a program share."""

    def __init__(self, program: Program, origin: Origin) -> None:
        self.identity = Identity(origin, program)
        self.recipes_of_calls: kept_recipes.Recipes = {}
        self._uploads: weakref.WeakValueDictionary[Any, Upload] = weakref.WeakValueDictionary()

    def add_recipe(
        self,
        recipes: kept_recipes.Recipes,
        key: tuple[bytes, Window | None, Device],
        binding: DeviceBinding,
        registers: list[float],
        settings: Settings | None,
    ) -> Recipe:
        """Makes one for the binding's arrays and numbers, and keeps it. A call has no settings."""
        _, window, device = key
        used = settings or Settings()
        if used.choices is None:
            stored = store.load(device.key, self.identity.config_id, self.identity.kinship)
            used = used._replace(choices=stored)

        def upload(slot: int, values: np.ndarray[Any, Any]) -> Upload:
            return self._uploads.setdefault((slot, device), Upload(device, values))

        recipe = RecipeMaker(binding, registers, device, used, upload).make(window)
        kept_recipes.keep(recipes, key, recipe, is_for_calls=settings is None)
        return recipe
