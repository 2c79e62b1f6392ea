"""Tuning results on disk, in the format that docs/opencl.md describes."""

import fcntl
import functools
import json
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

from pycompute.cl._settings import Choice

VERSION = 1
MAX_BYTES = 64 << 20

tunings = 0  # that this process has stored


class NewerVersionError(ValueError):
    pass


def _path() -> Path:
    folder = os.environ.get("PYCOMPUTE_CACHE_DIR") or platformdirs.user_cache_dir("pycompute")
    return Path(folder).expanduser() / "tuning.json"


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_BYTES} bytes")
    try:
        store = json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    version = store.get("version") if isinstance(store, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise NewerVersionError(f"its version {version} is from a newer pycompute")
    devices = store.get("devices") if version == VERSION else None
    if not isinstance(devices, dict) or not all(
        isinstance(each, dict) for each in devices.values()
    ):
        raise ValueError("it is not a tuning store")
    return devices


@functools.lru_cache(1)
def _read_or_warn(path: Path, *state: int) -> dict[str, Any]:
    try:
        return _read(path)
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
    entry = devices.get(device, {}).get(config_id)
    if not isinstance(entry, dict):
        return {}
    return {name: tuple(value) for name, value in entry.items() if isinstance(value, list)}


def _replace(path: Path, device: str, config_id: str, choices: Mapping[str, Choice]) -> None:
    try:
        devices = _read(path)
    except NewerVersionError:
        raise
    except ValueError:
        devices = {}
    devices.setdefault(device, {})[config_id] = dict(choices)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(json.dumps({"version": VERSION, "devices": devices}, indent=1))
        draft.replace(path)


def save(device: str, config_id: str, choices: Mapping[str, Choice]) -> None:
    global tunings
    tunings += 1
    path = _path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # or writers would drop each other's entries
            _replace(path, device, config_id, choices)
        finally:
            os.close(folder)
    except (OSError, NewerVersionError) as error:
        warnings.warn(f"cannot store the tuning result in {path}: {error}", stacklevel=3)
