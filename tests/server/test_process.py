import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from model_support import AWKWARD_NAMES
from server_support import serving

import casecast as cc


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "CASECAST_TOKEN"),
        (["--host", ""], "CASECAST_TOKEN"),
        (["--token", " "], "token is empty"),
        (["--port", "70000"], "Cannot listen"),
        (["--workers", "0"], "1 or more"),
    ],
)
def test_bad_settings_are_refused_before_serving(cli, model_file, flags, cause):
    status, _, message = cli("serve", model_file, *flags)
    assert status == 2
    assert cause in message


def test_a_port_in_use_is_named(cli, model_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, message = cli("serve", model_file, "--port", port)
    assert status == 2
    assert f"port {port}" in message


def test_several_processes_share_the_token_and_stop_cleanly(model, model_file):
    with serving(model_file, "--workers", 2, CASECAST_TOKEN="s3cret") as (address, process):
        with httpx2.Client(base_url=address, trust_env=False, timeout=120) as client:
            assert client.post("/predict", json={"events": []}).status_code == 401
            client.headers["Authorization"] = "Bearer s3cret"
            end = client.post("/predict", json={"events": []}).json()["end"]
        assert end == model.predict_proba([])[cc.END]
        process.send_signal(signal.SIGINT)
        # The pipe closes only when every process that holds it has ended.
        assert "Traceback" not in process.communicate(timeout=60)[1]


def test_schemathesis_finds_no_server_error(model_file, tmp_path):
    with serving(model_file) as (address, _):
        checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
        options = ["--checks", checks, "--max-examples", "40", "--seed", "0"]
        program = Path(sys.executable).with_name("schemathesis")
        command = [program, "run", f"{address}/openapi.json", *options]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_page_walks_a_case_and_shows_names_as_typed(browser, tmp_path):
    traces = [["start", name] for name in AWKWARD_NAMES]
    cc.train(cc.EventLog.from_traces(traces), method="markov1").save(tmp_path / "model")
    page, complaints = browser.new_page(), []
    with serving(tmp_path / "model") as (address, _):
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda sent: sent.url.startswith(address) or complaints.append(sent.url))
        page.goto(address)
        page.click("#choices button:has-text('start')")
        page.wait_for_selector("#steps li")
        shown = page.locator("#choices button bdi:first-child").all_text_contents()
        assert sorted(shown[: len(AWKWARD_NAMES)]) == sorted(AWKWARD_NAMES)
        page.click("#labelling button")
        page.wait_for_selector("#parts bdi:text-is('deliver')")
    assert not complaints


def test_the_page_sends_times_attributes_and_questions(browser, routed, tmp_path):
    routed.save(tmp_path / "model")
    page = browser.new_page()
    with serving(tmp_path / "model", CASECAST_TOKEN="s3cret") as (address, _):
        page.goto(address)
        for token, said in (("", "needs its token"), ("sécret€", "wrong"), ("s3cret", None)):
            page.fill("#token", token)
            page.click("#login button")
            page.wait_for_selector(f"#refusal:has-text('{said}')" if said else "#choices button")
        page.click("#choices button:has-text('Check')")
        page.wait_for_selector("#notes :text('org:resource')")
        event = {"activity": "Check", "timestamp": "2026-01-05 09:30", "org:resource": "Bob"}
        page.get_by_label("Time", exact=True).fill(event["timestamp"])
        page.get_by_label("org:resource").fill("Bob")
        page.select_option("[name=risk_of]", "Reject")
        expected = routed.ask([[event]], risk_of="Reject").row(0, named=True)
        page.wait_for_selector(f"#answers dd:has-text('{expected['risk']:.1%}')")
        first = page.locator("#choices button >> nth=0").locator("bdi").all_text_contents()
        assert first == ["Reject", f"{expected['next:Reject']:.1%}"]
        page.get_by_label("As of").fill("2020-01-01")
        page.wait_for_selector("#problem:has-text('before every event')")
        assert not page.locator("#choices button, #answers dd").count()
