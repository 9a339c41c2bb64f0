"""A Dask cluster as a joblib backend.

joblib's own waits for ever on a task that Dask gives up on, and runs the work locally if the cluster has one thread.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase

from driftsim.simulator.errors import InputError

FIRST_WORKER_SECONDS = 120


class Cluster(ParallelBackendBase):  # type: ignore[misc]
    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(int(sum(self._client.nthreads().values())), 2)

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None] | None = None) -> Any:
        future = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        from distributed import KilledWorker

        try:
            return out.result()
        except KilledWorker:
            raise BrokenExecutor("a unit ended every worker that tried it, as running out of memory would.") from None
        except CancelledError:
            raise BrokenExecutor("the Dask scheduler was lost, or cancelled the work.") from None
        except ImportError as error:
            raise InputError(f"a worker lacks something that the run needs: {error}") from None


@contextmanager
def connected(scheduler: str) -> Iterator[Cluster]:
    """Raise InputError unless the scheduler answers and finds a worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install driftsim with its `dask` extra.") from None
    try:
        client: Any = Client(scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            # Unlike a wait for workers, a task makes an adaptive cluster start one.
            client.submit(int).result(timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"the cluster at {scheduler} had no free worker in {FIRST_WORKER_SECONDS} s.") from None
        yield Cluster(client)
