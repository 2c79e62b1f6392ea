"""Tuning results on disk, in the format that docs/opencl.md describes."""

import functools
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs

from pycompute._backends.opencl.lowering.settings import Choice, Choices
from pycompute._backends.opencl.tuning.former_names import with_present_names
from pycompute._backends.opencl.tuning.identity import Kinship, name_and_results
from pycompute._process.folder_lock import folder_lock

VERSION = 1
MAX_BYTES = 64 << 20

Entry: TypeAlias = dict[str, Any]  # the choices that are stored under one id
KinshipOf: TypeAlias = Callable[[str], Kinship]


def _path() -> Path:
    folder = os.environ.get("PYCOMPUTE_CACHE_DIR") or platformdirs.user_cache_dir("pycompute")
    return Path(folder).expanduser() / "tuning.json"


def _read(path: Path) -> dict[str, Any]:
    """The whole store. A missing or empty file has nothing to lose, and counts as a new one."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return {"version": VERSION, "devices": {}}
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_BYTES} bytes")
    try:
        store = json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    version = store.get("version") if isinstance(store, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"its version {version} is from a newer pycompute")
    if version != VERSION or not isinstance(store.get("devices"), dict):
        raise ValueError("it is not a tuning store")
    return dict(store)


class _Index:
    """A store's entries by device and `name_and_results`, so that a lookup meets only a few."""

    def __init__(self, devices: dict[str, Any]) -> None:
        self._devices = devices
        self._groups: dict[str, dict[tuple[str, str], list[str]]] = {}

    def akin(self, device: str, config_id: str, kinship: KinshipOf) -> list[tuple[Kinship, Entry]]:
        """The closest come last, and among equals the newest."""
        entries = self._devices.get(device)
        if not isinstance(entries, dict):
            return []
        if device not in self._groups:
            groups: dict[tuple[str, str], list[str]] = {}
            for name in entries:
                groups.setdefault(name_and_results(name), []).append(name)
            self._groups[device] = groups
        found = []
        for name in self._groups[device].get(name_and_results(config_id), ()):
            rank = Kinship.SAME_PROGRAM if name == config_id else kinship(name)
            if rank and isinstance(entries[name], dict):
                found.append((rank, entries[name]))
        return sorted(found, key=lambda pair: pair[0])


def _none_akin(_: str) -> Kinship:
    return Kinship.NONE


@functools.lru_cache(1)
def _read_or_warn(path: Path, *state: int) -> _Index:
    try:
        return _Index(_read(path)["devices"])
    except (OSError, ValueError) as error:
        warnings.warn(f"ignoring the tuning results in {path}: {error}", stacklevel=2)
        return _Index({})


def load(device: str, config_id: str, kinship: KinshipOf = _none_akin) -> dict[str, Choice]:
    """The values are only ever compared with a launcher's own candidates."""
    path = _path()
    try:
        status = path.stat()
    except OSError:
        return {}
    index = _read_or_warn(path, status.st_ino, status.st_mtime_ns, status.st_size)
    found: Entry = {}
    for _, entry in index.akin(device, config_id, kinship):
        found |= with_present_names(entry)
    return {name: tuple(value) for name, value in found.items() if isinstance(value, list)}


def _own_entry(devices: dict[str, Any], device: str, config_id: str) -> Entry:
    entry = devices
    for key in device, config_id:
        entry = entry.setdefault(key, {})
        if not isinstance(entry, dict):
            raise ValueError(f"its entry for {key} is not an object")
    return entry


def _replace_beaten(entry: Entry, choices: Choices, beaten: Choices) -> None:
    present = with_present_names(entry)
    for name in choices.keys() & beaten.keys():
        if present.get(name) == list(beaten[name]):
            entry[name] = choices[name]


def _write(path: Path, store: dict[str, Any]) -> None:
    """Atomically, and keeping the file's permissions."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("it is read-only")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("w") as file:
            json.dump(store, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def save(
    device: str, config_id: str, choices: Choices, beaten: Choices, kinship: KinshipOf = _none_akin
) -> None:
    """Adds the choices. Of all that the store holds, only the `beaten` values are replaced."""
    path = Path(os.path.realpath(_path()))  # a link must stay one
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with folder_lock(path.parent):  # or writers would drop each other's entries
            store = _read(path)
            own = _own_entry(store["devices"], device, config_id)
            for rank, entry in _Index(store["devices"]).akin(device, config_id, kinship):
                if rank is Kinship.SAME_PROGRAM:
                    _replace_beaten(entry, choices, beaten)
            own |= {name: choice for name, choice in choices.items() if name not in own}
            _write(path, store)
    except (OSError, ValueError, RecursionError) as error:
        warnings.warn(
            f"cannot store the tuning result in {path}, which is left as it was: {error}",
            stacklevel=3,
        )
