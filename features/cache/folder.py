"""The cache's folder: where it is, how full it is, and what may be deleted from it."""

import os
import re
import secrets
import socket
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import xxhash

from ...data.support.files import cache_home
from ...data.support.sizes import parse_size

DEFAULT_LIMIT = "10GB"
SUFFIX = ".arrays"
CLOCK_SLACK = 2  # seconds; some file systems keep times no finer
FOREIGN_LEASE = 2 * 24 * 3600  # seconds that another machine's lease is honoured, since its run cannot be seen
# Entries, half-written entries, and the leases of runs. Nothing with another name is ever deleted.
OURS = re.compile(r"[0-9a-f]{32}\.arrays|\.[0-9a-f]{32}\.arrays\.[0-9a-f]{12}\.part|lease-(\d+)-[0-9a-f]{12}(-\w+)?")


def folder() -> Path:
    """Each user has a subfolder, so that a shared VISWORD_CACHE shows nobody's pictures to anyone else."""
    return cache_home() / (f"features-{os.getuid()}" if hasattr(os, "getuid") else "features")


def limit() -> int:
    """The size, in bytes, that the cache is trimmed to after a run."""
    return parse_size(os.environ.get("VISWORD_CACHE_SIZE") or DEFAULT_LIMIT, "VISWORD_CACHE_SIZE")


def open_folder() -> Path | None:
    """The folder, made if need be. None if it cannot be made, or if it is someone else's."""
    path = folder()
    with suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode) and (not hasattr(os, "getuid") or status.st_uid == os.getuid()):
            if status.st_mode & 0o077:
                path.chmod(status.st_mode & 0o700)
            return path
    return None


def _machine() -> str:
    """The ending of the leases whose process numbers mean something here: those of this host and this container."""
    name = socket.gethostname()
    with suppress(OSError):
        name += os.readlink("/proc/self/ns/pid")
    return "-" + xxhash.xxh32_hexdigest(name.encode())


def take_lease(path: Path) -> Path | None:
    """Mark a run as live. Whatever is used from now on is safe from eviction until the mark is removed."""
    lease = path / f"lease-{os.getpid()}-{secrets.token_hex(6)}{_machine()}"
    with suppress(OSError):
        lease.touch()
        return lease
    return None


def _files(path: Path) -> list[tuple[Path, os.stat_result]]:
    """Our files, least recently used first."""
    if not path.is_dir() or path.is_symlink():
        return []
    found = []
    for file in path.iterdir():
        with suppress(OSError):  # another process may just have removed it
            if OURS.fullmatch(file.name):
                found.append((file, file.lstat()))
    return sorted(found, key=lambda item: (item[1].st_mtime_ns, item[0].suffix != ""))


def _is_live_lease(file: Path, since: float) -> bool:
    """Whether a file is the lease of a run that may still go on. A later process may have the same number."""
    match = OURS.fullmatch(file.name)
    if not match or not match[1]:
        return False
    if match[2] != _machine():
        return time.time() - since < FOREIGN_LEASE
    with suppress(psutil.Error):
        return psutil.Process(int(match[1])).create_time() <= since + CLOCK_SLACK
    return False


def trim(path: Path, size: int) -> None:
    """Delete what killed runs left, and the least recently used entries beyond `size`, but nothing of a live run."""
    files = _files(path)
    total = sum(status.st_size for _, status in files)
    for file, status in files:
        if _is_live_lease(file, status.st_mtime):
            return
        if total > size or file.suffix != SUFFIX:
            with suppress(OSError):
                file.unlink()
                total -= status.st_size


def info() -> dict[str, Any]:
    """Where the cache is, and how much it holds."""
    files = _files(folder())
    entries = sum(file.suffix == SUFFIX for file, _ in files)
    size = sum(status.st_size for _, status in files)
    return {"folder": str(folder()), "entries": entries, "bytes": size, "limit_bytes": limit()}


def clear() -> int:
    """Delete all that visword wrote in the folder, and return the bytes freed. A running job is not harmed."""
    files = [(file, status) for file, status in _files(folder()) if not _is_live_lease(file, status.st_mtime)]
    for file, _ in files:
        file.unlink(missing_ok=True)
    return sum(status.st_size for _, status in files)
