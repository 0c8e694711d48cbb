"""Send chunks of work to a Dask cluster, through joblib."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend

from ...data.support.errors import DataError
from ...data.support.threads import WINDOW, abandonable, windows
from ...features.cache.keys import code_version

PATIENCE = 5  # seconds to wait for the scheduler, and for a first worker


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
    except (OSError, ValueError):
        raise DataError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client, parallel_config(backend="dask", client=client):
        yield


def _unboxed(function: Callable[[Any, Any], Any], shared: tuple[Any, str], box: tuple[Any]) -> Any:
    return function(shared[0], box[0])


def on_cluster(client: Any, function: Callable[[Any, Any], Any], shared: Any, tasks: Iterable[Any]) -> Iterator[Any]:
    """Yield `function(shared, task)` for each task, in order. `shared` travels once to each worker."""
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        address = client.scheduler.address
        raise DataError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        ) from None
    for worker, version in client.run(code_version, on_error="return").items():
        if version != code_version():
            raise DataError(f"The worker at {worker} has other versions of visword or its libraries. Install the same.")
    shared = shared, uuid4().hex  # Dask names data by content, and may still be dropping an equal copy sent earlier
    with parallel_config(backend="dask", client=client, scatter=[shared]):
        parallel = Parallel(n_jobs=-1, batch_size=1, pre_dispatch="all", return_as="generator")
    for window in windows(tasks, WINDOW * sum(client.nthreads().values())):
        # joblib would park a bare array on one worker, and losing that worker would lose the task. A tuple it sends.
        yield from abandonable(parallel(delayed(_unboxed)(function, shared, (task,)) for task in window))
