"""Where independent tasks run: in threads here, or on the workers of a Dask cluster."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from operator import getitem
from pathlib import Path
from typing import Any, Protocol, TypeVar

from casecast.errors import CasecastError, OutputError, UsageError
from casecast.support.files import scratch_folder
from casecast.support.limits import whole_number

T = TypeVar("T")
Tasks = Sequence[tuple[Any, ...]]
Piece = bytes | Path

CONNECT_SECONDS = 15
_AHEAD = 4  # the one thread that makes the items keeps no more busy


class Workers(Protocol):
    count: int  # tasks that run at once

    def broadcast(self, value: T) -> T:
        """A stand-in for a large argument of many tasks, which is then sent only once."""
        ...

    def run(self, function: Callable[..., T], tasks: Tasks) -> Iterator[tuple[int, T]]:
        """Call a function with each task's arguments; give its index and result when it ends."""
        ...

    def shuffled(
        self, split: Callable[..., list[bytes]], tasks: Tasks
    ) -> AbstractContextManager[list[list[Piece]]]:
        """Each of n tasks gives n pieces. Keep them out of this process's memory, and regroup them.

        The i-th list stands for every task's i-th piece, as an argument of later tasks.
        """
        ...


def bytes_of(piece: Piece) -> bytes:
    return piece.read_bytes() if isinstance(piece, Path) else piece


def in_order(workers: Workers, function: Callable[..., T], tasks: Tasks) -> list[T]:
    results = dict(workers.run(function, tasks))
    return [results[index] for index in range(len(tasks))]


class Threads:
    """Compiled code releases the GIL, so threads use every core without copying the log."""

    def __init__(self, count: int | None = None) -> None:
        self.count = _usable_cores() if count is None else whole_number(count, "threads", 1)

    def broadcast(self, value: T) -> T:
        return value

    def run(self, function: Callable[..., T], tasks: Tasks) -> Iterator[tuple[int, T]]:
        if len(tasks) == 1:  # starting a thread would outlast a forecast for one case
            yield 0, function(*tasks[0])
            return
        pool = ThreadPoolExecutor(self.count)
        try:
            futures = {pool.submit(function, *task): index for index, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def shuffled(
        self, split: Callable[..., list[bytes]], tasks: Tasks
    ) -> Iterator[list[list[Piece]]]:
        def spill(number: int, task: tuple[Any, ...]) -> list[Path]:
            files = [folder / f"{number}-{index}" for index in range(len(tasks))]
            for file, piece in zip(files, split(*task), strict=True):
                file.write_bytes(piece)
            return files

        with ExitStack() as stack:
            try:
                folder = stack.enter_context(scratch_folder())
                files = in_order(self, spill, list(enumerate(tasks)))
            except OSError as error:
                raise OutputError(
                    f"Cannot write temporary files ({error.strerror}); set TMPDIR to a folder "
                    "with room for a copy of the log."
                ) from None
            yield [list(pieces) for pieces in zip(*files, strict=True)]


def map_ahead(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map` on several cores, which holds only a few items at a time. Errors keep their order."""
    waiting = deque[Future[T]]()
    with ThreadPoolExecutor(min(_usable_cores(), _AHEAD)) as pool:
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > _AHEAD:
                    yield waiting[0].result()
                    waiting.popleft()
        except Exception:
            yield from (future.result() for future in waiting)
            raise
        while waiting:
            yield waiting.popleft().result()


def _usable_cores() -> int:
    """A batch system may lend a process few of a machine's cores."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Cluster:
    """Dask runs the tasks of a worker that dies again on another."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.count: int = sum(client.nthreads().values())

    def broadcast(self, value: T) -> T:
        # Unlike scattered data, a task's result can be made again when its worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_same, value, pure=False)

    def run(self, function: Callable[..., T], tasks: Tasks) -> Iterator[tuple[int, T]]:
        import distributed

        futures = {
            self._client.submit(function, *task, pure=False, priority=-index): index
            for index, task in enumerate(tasks)
        }
        try:
            for future in distributed.as_completed(list(futures), loop=self._client.loop):
                yield futures.pop(future), future.result()
        except distributed.KilledWorker:
            raise CasecastError(
                "Several workers died on one task, most likely out of memory; give them more."
            ) from None
        except CancelledError:
            raise CasecastError("The cluster dropped the work; check its scheduler.") from None

    @contextmanager
    def shuffled(
        self, split: Callable[..., list[bytes]], tasks: Tasks
    ) -> Iterator[list[list[Piece]]]:
        """Workers hold the pieces, spill them to their disks, and make lost ones again."""
        client, count = self._client, len(tasks)

        def pieces(number: int) -> list[Any]:
            whole = client.submit(split, *tasks[number], pure=False, priority=-number)
            return client.map(getitem, [whole] * count, range(count), pure=False, priority=1)

        yield [list(group) for group in zip(*map(pieces, range(count)), strict=True)]


def _same(value: T) -> T:
    return value


@contextmanager
def open_workers(cluster: Any = None, threads: int | None = None) -> Iterator[Workers]:
    """Threads, or a cluster given by its scheduler's address or as a `distributed.Client`."""
    if cluster is None:
        yield Threads(threads)
    elif isinstance(cluster, Cluster | Threads):
        yield cluster
    elif isinstance(cluster, str):
        with _connect(cluster) as client:
            yield _checked(client)
    else:
        yield _checked(cluster)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("A cluster needs Dask; install casecast's extra 'distributed'.") from None
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}); check the address."
        ) from None


def _checked(client: Any) -> Cluster:
    from distributed.exceptions import WorkerStartTimeoutError

    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except WorkerStartTimeoutError:
        raise UsageError("The cluster has no workers; start some with `dask worker`.") from None
    ours = version("casecast")
    for worker, theirs in client.run(version, "casecast", on_error="return").items():
        if theirs != ours:
            raise UsageError(f"The worker at {worker} lacks casecast {ours}; install it there.")
    return Cluster(client)
