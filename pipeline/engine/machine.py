"""How much memory, and how many open files, a run may use."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
SPARE_FILES = 128  # for the images being read, the libraries and the host program


def memory_limit() -> int:
    """The machine's memory, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    own = [Path()]
    with suppress(OSError):  # a batch system puts a job's limit on its own group, or on one above it
        own += [Path(line.split(":")[2].lstrip("/")) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for group in {above for path in own for above in (path, *path.parents)}:
        for file in CGROUP / group / "memory.max", CGROUP / "memory" / group / "memory.limit_in_bytes":
            with suppress(OSError, ValueError):  # the file says "max" if there is no limit
                limits.append(int(file.read_text()))
    return min(limits)


def allow_open_files(count: int) -> None:
    """Raise the soft limit if need be. Every mapped shard holds a file open, and the limit can be as low as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = psutil.Process().num_fds() + count + SPARE_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
