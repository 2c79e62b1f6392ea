"""Tuning results on disk, in the format that docs/opencl.md describes."""

import fcntl
import functools
import json
import os
import re
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import platformdirs

from pycompute._backends.opencl.lowering.settings import Choice, Choices
from pycompute._backends.opencl.tuning.former_names import with_present_names

VERSION = 1
MAX_BYTES = 64 << 20

tunings = 0  # that this process has stored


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


@functools.lru_cache(1)
def _read_or_warn(path: Path, *state: int) -> dict[str, Any]:
    try:
        return dict(_read(path)["devices"])
    except (OSError, ValueError) as error:
        warnings.warn(f"ignoring the tuning results in {path}: {error}", stacklevel=2)
        return {}


def load(device: str, config_id: str) -> dict[str, Choice]:
    """The values are only ever compared with a launcher's own candidates."""
    path = _path()
    try:
        status = path.stat()
    except OSError:
        return {}
    devices = _read_or_warn(path, status.st_ino, status.st_mtime_ns, status.st_size)
    entries = devices.get(device)
    found: dict[str, Any] = {}
    if isinstance(entries, dict):
        related = [name for name in entries if general_id(name) == general_id(config_id)]
        for name in sorted(related, key=config_id.__eq__):
            found |= with_present_names(entries[name]) if isinstance(entries[name], dict) else {}
    return {name: tuple(value) for name, value in found.items() if isinstance(value, list)}


def general_id(config_id: str) -> str:
    """Without the digest of a pipeline's passes, which differs between releases."""
    return re.sub(r"_[0-9a-f]{16}\(", "(", config_id, count=1)


def _add(store: dict[str, Any], keys: tuple[str, str], choices: Choices, beaten: Choices) -> None:
    entry = store["devices"]
    for key in keys:
        entry = entry.setdefault(key, {})
        if not isinstance(entry, dict):
            raise ValueError(f"its entry for {key} is not an object")
    for name, choice in choices.items():
        if name not in entry or (name in beaten and entry[name] == list(beaten[name])):
            entry[name] = choice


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


def save(device: str, config_id: str, choices: Choices, beaten: Choices) -> None:
    """Adds the choices. Of all that the store holds, only the `beaten` values are replaced."""
    global tunings
    tunings += 1
    path = Path(os.path.realpath(_path()))  # a link must stay one
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # or writers would drop each other's entries
            store = _read(path)
            _add(store, (device, config_id), choices, beaten)
            _write(path, store)
        finally:
            os.close(folder)
    except (OSError, ValueError, RecursionError) as error:
        warnings.warn(
            f"cannot store the tuning result in {path}, which is left as it was: {error}",
            stacklevel=3,
        )
