"""`dask scheduler` and `dask worker` processes that listen only on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]


@contextmanager
def running_cluster(folder, workers=2):
    from distributed import Client

    file, processes = folder / "scheduler.json", []

    def start(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common]
        with (folder / f"{len(processes)}.log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        address = _address(file)
        for _ in range(workers):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield Cluster(address, processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _address(file):
    for _ in range(1200):
        try:
            return json.loads(file.read_text())["address"]
        except (OSError, ValueError):
            time.sleep(0.1)
    raise TimeoutError("the scheduler did not start")
