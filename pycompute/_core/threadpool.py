"""Lets threadpoolctl see and limit the pool. Importing this module needs threadpoolctl."""

from threadpoolctl import LibController, register

from pycompute import _pycompute as native


class Controller(LibController):  # type: ignore[misc]
    user_api = "pycompute"
    internal_api = "pycompute"
    filename_prefixes = ("_pycompute",)
    check_symbols = ("pycompute_get_num_threads",)

    def get_num_threads(self) -> int:
        return native.get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        native.set_num_threads(min(max(num_threads, 1), native.MAX_THREADS))

    def get_version(self) -> str:
        from pycompute import __version__

        return __version__


register(Controller)
