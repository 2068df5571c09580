"""Each route's rate against an empty FastAPI route, and memory over a minute's load on loopback.

One server process, 32 connections. Linux only, since memory is read from /proc.
"""

import asyncio
import itertools
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from fastapi import FastAPI
from harness import DATA, TIMING, print_header, print_row

CONNECTIONS = 32

empty = FastAPI()


@empty.post("/empty")
async def nothing():
    return {}


def request(route, body=None):
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'GET' if body is None else 'POST'} {route} HTTP/1.1\r\nHost: localhost\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def _load(port, requests, seconds):
    turns, answered, start = itertools.cycle(requests), 0, time.perf_counter()

    async def connection():
        nonlocal answered
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < start + seconds:
            writer.write(next(turns))
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            assert head.startswith(b"HTTP/1.1 200"), body
            answered += 1
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return (time.perf_counter() - start) / answered


def seconds_per_request(port, requests, seconds=2):
    return asyncio.run(_load(port, requests, seconds))


@contextmanager
def server(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()


def megabytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1e3


def main(folder):
    import casecast as cc

    log = cc.read_log(DATA / "logs" / "sepsis.xes.gz")
    cc.train(log, method="context").save(folder / "model")
    prefixes = [trace[: 1 + n % len(trace)] for n, trace in enumerate(log.traces())]
    single = [request("/predict", {"events": prefix}) for prefix in prefixes]
    batch = request("/predict", {"cases": [{"events": prefix} for prefix in prefixes[:1000]]})
    risk, times = {"risk_of": "Admission IC", "within": "7d"}, "2015-01-{:02}T{:02}:00:00Z".format
    timed = [
        [{"activity": name, "timestamp": times(5 + n // 24, n % 24)} for n, name in enumerate(p)]
        for p in prefixes
    ]
    jobs = {
        ("`POST /predict`", "one case"): single,
        ("`POST /predict`", "each of 1,000"): [batch],
        ("`POST /predict` with `risk_of`", "one case"): [
            request("/predict", {"events": events} | risk) for events in timed
        ],
        ("`POST /labels`", "one label"): [
            request("/labels", {"labels": [name]}) for name in log.activities
        ],
    }
    plain = "uvicorn", "server:empty", "--no-access-log", "--no-proxy-headers"
    print_header(*TIMING)
    start = time.perf_counter()
    with server("casecast", "serve", folder / "model"):
        print_row("`casecast serve`, until ready", "", f"{time.perf_counter() - start:.1f}", *"---")
    with server(*plain) as (baseline, _), server("casecast", "serve", folder / "model") as ours:
        port, process = ours
        for (job, what), requests in jobs.items():
            turns = [
                (
                    seconds_per_request(port, requests),
                    seconds_per_request(baseline, [request("/empty", {})]),
                )
                for _ in range(3)
            ]
            mine, theirs = map(min, zip(*turns, strict=True))
            mine /= 1000 if requests == [batch] else 1
            figures = f"{mine:.6f}", "an empty route", f"{theirs:.6f}", f"{theirs / mine:.2f}"
            print_row(job, what, *figures)
        sizes = [megabytes(process)]
        for _ in range(3):
            seconds_per_request(port, single, 20)
            sizes.append(megabytes(process))
        print("Server memory every 20 s of load, MB:", ", ".join(f"{size:.0f}" for size in sizes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
