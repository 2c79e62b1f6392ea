"""Loading the modules that register what they define, so that no list has to name them."""

import importlib
import pkgutil
import sys


def import_all(package: str) -> None:
    for module in pkgutil.walk_packages(sys.modules[package].__path__, f"{package}."):
        importlib.import_module(module.name)
