"""`casecast fetch` against a server on loopback. No test knows the publisher's addresses."""

import csv
import gzip
import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from casecast import public_logs
from casecast.public_logs import PUBLIC_LOGS

XES = b'<log><trace><event><string key="concept:name" value="pay"/></event></trace></log>'
PACKED = gzip.compress(XES)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body) + self.server.missing)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves the only public log that these tests have: `tiny`."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:

        def publish(body, *, hashed=True):
            url = f"http://127.0.0.1:{server.server_port}/file"
            digest = hashlib.sha256(body).hexdigest() if hashed else None
            log = replace(PUBLIC_LOGS["sepsis"], name="tiny", url=url, cases=1, events=1)
            monkeypatch.setattr(public_logs, "PUBLIC_LOGS", {"tiny": replace(log, sha256=digest)})
            server.body = body

        server.publish, server.requests, server.status, server.missing = publish, 0, 200, 0
        publish(PACKED)
        monkeypatch.setenv("CASECAST_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_downloads_once_and_gives_credit(cli, server):
    first, second = cli("fetch", "tiny"), cli("fetch", "TINY")
    assert first == second and server.requests == 1
    assert Path(first.out.strip()).read_bytes() == PACKED
    assert "Mannhardt" in first.err and "General Terms of Use" in first.err


@pytest.mark.parametrize(
    ("body", "name"), [(PACKED, "tiny.xes.gz"), (XES, "tiny.xes"), (b"case,step\n", "tiny.csv")]
)
def test_the_content_names_the_file(cli, server, tmp_path, body, name):
    server.publish(body)
    reply = json.loads(cli("fetch", "tiny", "--folder", tmp_path, "--json").out)
    assert reply["path"] == str(tmp_path / name)


def test_progress_reaches_the_total():
    seen = []
    public_logs.fetch("tiny", progress=lambda *step: seen.append(step))
    assert seen[-1] == (len(PACKED), len(PACKED))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"body": b"<html>Maintenance</html>"}, "known hash"),
        ({"status": 404}, "status 404"),
        ({"missing": 5}, "closed early"),
        ({"missing": 2**31}, "past the limit"),
    ],
)
def test_a_bad_download_keeps_nothing(cli, server, tmp_path, change, cause):
    vars(server).update(change)
    status, out, err = cli("fetch", "tiny")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert not list((tmp_path / "cache").iterdir())


def test_a_silent_server_is_given_up(cli, server, monkeypatch):
    server.shutdown()
    monkeypatch.setattr(public_logs, "TIMEOUT_SECONDS", 0.05)
    status, _, err = cli("fetch", "tiny")
    assert status == 2 and "timed out" in err


def test_without_a_hash_the_counts_are_checked(cli, server):
    server.publish(XES.replace(b"</log>", b"<trace/></log>"), hashed=False)
    assert "numbers of cases" in cli("fetch", "tiny").err
    server.publish(PACKED, hashed=False)
    status, _, err = cli("fetch", "tiny")
    assert status == 0 and "No hash is known" in err


def test_another_file_of_that_name_is_kept(cli, tmp_path):
    (tmp_path / "tiny.xes.gz").write_text("mine")
    assert cli("fetch", "tiny", "--folder", tmp_path).status == 2
    assert (tmp_path / "tiny.xes.gz").read_text() == "mine"


def test_names_are_listed(cli):
    assert "tiny" in cli("fetch").out
    status, _, err = cli("fetch", "huge")
    assert status == 2 and "choose from tiny" in err


def test_the_table_matches_the_sources(data):
    with (data / "logs" / "SOURCES.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == len(PUBLIC_LOGS)
    for row in rows:
        log = PUBLIC_LOGS[row["file"].split(".")[0]]
        facts = log.url, log.sha256 or "unverified", log.doi
        assert facts == (row["official_url"], row["official_sha256"], row["doi"])
