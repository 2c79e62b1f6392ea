"""Lets threadpoolctl see and limit the pool."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

from pycompute._pycompute import MAX_THREADS, get_num_threads, set_num_threads

NAME = "threadpoolctl"


def _register(version: str) -> None:
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # it is missing, or older than 3.2
        return

    class Controller(LibController):  # type: ignore[misc]
        user_api = "pycompute"
        internal_api = "pycompute"
        filename_prefixes = ("_pycompute",)
        check_symbols = ("pycompute_get_num_threads",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            set_num_threads(min(max(num_threads, 1), MAX_THREADS))

        def get_version(self) -> str:
            return version

    register(Controller)


class _ImportHook(SourceFileLoader):
    """Finds and loads threadpoolctl as usual, and then registers the pool."""

    def __init__(self, path: str, version: str) -> None:
        super().__init__(NAME, path)
        self.version = version

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name == NAME else None

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _register(self.version)


def register_when_imported(version: str) -> None:
    """Importing threadpoolctl now would add a quarter to this package's import time."""
    spec = None if NAME in sys.modules else importlib.util.find_spec(NAME)
    if spec is not None and type(spec.loader) is SourceFileLoader:
        sys.meta_path.insert(0, _ImportHook(spec.loader.path, version))
    else:
        _register(version)
