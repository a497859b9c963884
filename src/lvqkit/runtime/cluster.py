"""Sending tasks to a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any
from uuid import uuid4

from lvqkit.runtime.errors import InputError, require_extra
from lvqkit.runtime.progress import say

current_client: ContextVar[Any] = ContextVar("current_client", default=None)
_CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the parallel work inside on the Dask scheduler at `address`; here, if that is None."""
    if address is None:
        yield
        return
    distributed = require_extra("distributed", "dask", "A cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from error
    token = current_client.set(client)
    try:
        with client:
            if not client.nthreads():
                say(f"The cluster has no worker yet. Start one with `dask worker {address}`.")
            yield
    finally:
        current_client.reset(token)


def share(client: Any, shared: tuple[Any, ...]) -> Any:
    """Put data on the cluster; each worker fetches it once.

    It goes as a task rather than by `scatter`, so that the scheduler can restore it when the
    workers that held it die.
    """
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(partial(tuple, shared), key=f"shared-{uuid4().hex}")


def run_on_cluster(
    client: Any, tasks: Sequence[Callable[[Any], Any]], shared: Any
) -> Iterator[Any]:
    """Yield `task(shared)` of each task as it finishes. Dask reruns what a dead worker had."""
    from distributed import as_completed

    futures = [client.submit(task, shared, key=f"task-{uuid4().hex}") for task in tasks]
    try:
        for _, result in as_completed(futures, with_results=True, loop=client.loop):
            yield result
    finally:
        client.cancel(futures)
