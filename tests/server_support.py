"""`casecast serve` as a process on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2


@contextmanager
def serving(*arguments, **environment):
    """Give the server's address and its process, once it answers."""
    command = [sys.executable, "-m", "casecast", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            address = re.search(r"http://\S+", process.stderr.readline())[0]
            wait_for(address + "/health")
            yield address, process
        finally:
            process.terminate()


def wait_for(url):
    for _ in range(1200):
        try:
            return httpx2.get(url, timeout=60, trust_env=False)
        except httpx2.ConnectError:
            time.sleep(0.1)
    raise TimeoutError(f"{url} does not answer")
