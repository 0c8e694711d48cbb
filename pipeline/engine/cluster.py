"""Send chunks of work to a Dask cluster, which joblib's Dask back end names."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend

from ...data.support.errors import DataError
from ...features.cache.keys import code_version

PATIENCE = 5  # seconds to wait for the scheduler, and for a first worker
RESTART_PATIENCE = 30  # seconds to wait, once the work has begun, while there is no worker
POLL = 1  # seconds between looks at whether there is one
CHUNKS_PER_THREAD = 4  # submitted at a time: enough to hide the network's delay
SUBMISSIONS = 3  # of one chunk, if the cluster is restarted and forgets it


def active_client() -> Any:
    """The Dask client behind `joblib.parallel_config(backend="dask")`, or None."""
    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Inside the block, work goes to the scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except ImportError:
        raise DataError("--scheduler needs Dask. Install visword with its dask extra: pip install '.[dask]'.") from None
    except OSError, ValueError:
        raise DataError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client, parallel_config(backend="dask", client=client):
        yield


def _unboxed(box: Any) -> Any:
    return box.content


class _Box:
    """Dask searches tuples and lists for its own tasks, and may rebuild them. It leaves this alone."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run(function: Callable[[Any, Any], Any], shared: Any, task: _Box, version: bytes) -> Any:
    if code_version() != version:  # asked for every chunk, since workers may join at any time
        raise DataError("A worker has other versions of visword or its libraries. Install the same on all of them.")
    return function(shared, task.content)


class _Stage:
    """One stage of work on a cluster. joblib would run it in this process if the cluster had only one thread."""

    def __init__(self, client: Any, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self._client = client
        self._function = function
        self._shared = shared
        self._shared_future: Any = None

    def submit(self, task: Any) -> Any:
        """Start one chunk."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the size of what is sent
            if self._shared_future is None or self._shared_future.cancelled():
                # As a task, and not scattered, so that the scheduler can send it again if every holder is lost.
                self._shared_future = self._client.submit(_unboxed, _Box(self._shared), pure=False)
            arguments = self._function, self._shared_future, _Box(task), code_version()
            return self._client.submit(_run, *arguments, pure=False)

    def result(self, task: Any, future: Any) -> Any:
        """Wait for a chunk. Dask redoes those of a lost worker; those of a restarted cluster are sent again here."""
        from distributed import KilledWorker

        for _ in range(SUBMISSIONS):
            try:
                return self._wait(future)
            except KilledWorker:
                raise DataError(
                    "Every worker that took one chunk of images died, most likely for lack of memory. "
                    "Give the workers more, or run without the cluster."
                ) from None
            except CancelledError:
                self.require_workers(RESTART_PATIENCE)
                future = self.submit(task)
        raise DataError("The cluster keeps cancelling the work. Run again once it is stable: finished shards are kept.")

    def _wait(self, future: Any) -> Any:
        while not future.done():
            with suppress(TimeoutError):
                return future.result(timeout=POLL)
            self.require_workers(RESTART_PATIENCE)
        return future.result()

    def require_workers(self, patience: float) -> int:
        """The number of the cluster's threads. Raises if it stays without any for this many seconds."""
        deadline = time.monotonic() + patience
        while self._client.status == "running" and time.monotonic() < deadline:
            with suppress(OSError):
                if threads := sum(self._client.nthreads().values()):
                    return threads
            time.sleep(POLL / 10)
        if self._client.status != "running":
            raise DataError("The Dask scheduler has gone. Start it, and run again: finished shards are kept.")
        address = self._client.scheduler.address
        raise DataError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`. "
            "If it had some, they died, most likely for lack of memory."
        )


def on_cluster(client: Any, function: Callable[[Any, Any], Any], shared: Any, tasks: Iterable[Any]) -> Iterator[Any]:
    """Yield `function(shared, task)` for each task, in order. `shared` travels once to each worker."""
    stage = _Stage(client, function, shared)
    window = CHUNKS_PER_THREAD * stage.require_workers(PATIENCE)
    submitted = ((task, stage.submit(task)) for task in tasks)
    running = deque(islice(submitted, window))
    while running:
        result = stage.result(*running.popleft())
        running.extend(islice(submitted, 1))
        yield result
