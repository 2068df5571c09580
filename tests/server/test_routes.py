import asyncio
import json

import httpx2
import pytest
from fastapi.testclient import TestClient

import casecast as cc
from casecast.forecasting.given_cases import GivenCases
from casecast.server import create_app
from casecast.server.guard import MAX_BODY_BYTES

AS_OF = "2026-03-02T12:00:00"


def chances(answer):
    return answer["next"] | {cc.END: answer["end"]}


def open_cases(orders, count):
    """The first three events of some cases, moved to the days before AS_OF."""
    return [
        [
            {"activity": activity, "timestamp": f"2026-02-{20 + case + step}T09:30:00"}
            for step, activity in enumerate(trace[:3])
        ]
        for case, trace in enumerate(list(orders.traces())[:count])
    ]


@pytest.mark.parametrize("method", ["context", "imf20", "boosted"])
def test_http_command_line_and_python_agree(orders, cli, tmp_path, method):
    columns = [*orders.event_attributes.columns, *orders.case_attributes.columns]
    model = cc.train(orders, method=method, ends_with="Archive order", ignore_columns=columns)
    model.save(tmp_path / "model")
    cases = open_cases(orders, 4)
    rows = [f"{n},{e['activity']},{e['timestamp']}" for n, case in enumerate(cases) for e in case]
    (tmp_path / "open.csv").write_text("\n".join(["case,activity,timestamp", *rows]))
    client = TestClient(create_app(cc.load(tmp_path / "model")), base_url="http://localhost")
    body = {"cases": [{"case": n, "events": case} for n, case in enumerate(cases)], "as_of": AS_OF}
    for risk in (False, True):
        flags = ["--as-of", AS_OF, "--hindsight", "--json", *["--risk-of", "Cancel order"] * risk]
        printed = cli("predict", tmp_path / "model", tmp_path / "open.csv", *flags).out
        lines = {line["case"]: line for line in map(json.loads, printed.splitlines())}
        answers = client.post("/predict", json=body | ({"risk_of": "Cancel order"} if risk else {}))
        for case, answer in zip(cases, answers.json()["results"], strict=True):
            line = lines[answer["case"]]
            for expected in (chances(line), model.predict_proba(case, as_of=AS_OF)):
                assert chances(answer) == pytest.approx(expected, abs=1e-12)
            assert answer["position"] == line["position"] == 3
            assert not risk or answer["risk"] == pytest.approx(line["risk"], abs=1e-12)


async def post_together(app, route, bodies):
    transport = httpx2.ASGITransport(app)
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
        return await asyncio.gather(*(client.post(route, json=body) for body in bodies))


def test_requests_that_arrive_together_get_their_own_answers(model, orders):
    prefixes = [list(trace[: number % 5]) for number, trace in enumerate(orders.traces())][:20]
    good = [{"case": str(number), "events": prefix} for number, prefix in enumerate(prefixes)]
    for odd, status in ((good[0], 200), ({"events": ["secret"]}, 200), ({"events": [7]}, 422)):
        *replies, last = asyncio.run(post_together(create_app(model), "/predict", [*good, odd]))
        assert last.status_code == status
        assert ("secret" in last.text) == (odd["events"] == ["secret"])
        for body, reply in zip(good, replies, strict=True):
            assert (reply.json()["case"], reply.json()["notes"]) == (body["case"], [])
            assert chances(reply.json()) == pytest.approx(model.predict_proba(body["events"]))


def test_requests_with_options_are_answered_together_as_they_are_alone(routed, monkeypatch):
    def case(time=AS_OF, activity="Check", **keys):
        return {"events": [{"activity": activity, "timestamp": time, "org:resource": "Ann"} | keys]}

    cases = [
        case(),
        case(**{"org:resource": "Bob"}),
        case(**{"org:resource": "a stranger"}),
        case(activity="Fax", size=3),
        case("2026-03-02T09:00:00+02:00"),
        case("2026-03-02T09:00:00-05:00"),
        case("2027-01-01"),
        case("soon"),
        {"events": []},
        {"events": ["Check"]},
        {"cases": [case(), case("2025-01-01")]},
    ]
    questions = [
        {"risk_of": "Approve", "within": "2d", "remaining_time": True, "path": True},
        {"risk_of": "Approve", "as_of": "2026-03-02T20:00:00"},
        {"deadline": "3d", "since": "Fax"},
        {"as_of": "2026-03-02T20:00:00Z"},
    ]
    bodies = [case | question for question in questions for case in cases]
    app = create_app(routed)
    alone = [TestClient(app, base_url="http://localhost").post("/predict", json=b) for b in bodies]
    assert {reply.status_code for reply in alone} == {200, 422}
    assert "fallback" in alone[2].text and "fallback" not in alone[0].text
    together = asyncio.run(post_together(app, "/predict", bodies))
    to_ten_digits = {"parse_float": lambda text: round(float(text), 10)}
    assert [r.json(**to_ten_digits) for r in together] == [r.json(**to_ten_digits) for r in alone]

    sizes, answers = [], GivenCases.answers
    monkeypatch.setattr(
        GivenCases,
        "answers",
        lambda self, asked: sizes.append(len(self.log)) or answers(self, asked),
    )
    asyncio.run(post_together(app, "/predict", bodies[:7]))
    assert sizes == [7]


def test_labels_are_parsed_as_in_python(client):
    labels = ["Product delivery to client", "", "Check invoice 🙂"]
    expected = [label.to_dict() for label in cc.parse_labels(labels)]
    assert client.post("/labels", json={"labels": labels}).json() == {"results": expected}


def test_labels_that_arrive_together_are_no_context_for_each_other(model):
    labels = ["Order checkout", "Ship order", "Cancel order", "Plan review", ""]
    alone = [cc.parse_labels([label])[0].to_dict() for label in labels]
    assert alone != [label.to_dict() for label in cc.parse_labels(labels)]
    bodies = [{"labels": [label]} for label in labels]
    replies = asyncio.run(post_together(create_app(model), "/labels", bodies))
    assert [reply.json()["results"][0] for reply in replies] == alone


def test_an_empty_batch_has_no_results(client):
    assert client.post("/predict", json={"cases": []}).json() == {"results": [], "notes": []}


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("/predict", [], "body"),
        ("/predict", {}, "events"),
        ("/predict", {"events": [], "cases": []}, "events"),
        ("/predict", {"events": "Create order"}, "events"),
        ("/predict", {"events": [{"name?": "a"}]}, "events"),
        ("/predict", {"events": [], "asof": "today"}, "asof"),
        ("/predict", {"cases": [{"events": []}, {"events": [""]}]}, "cases.1.events"),
        ("/predict", {"cases": [{}]}, "cases.0.events"),
        ("/predict", {"events": [{"activity": "a", "timestamp": "soon"}]}, "events"),
        ("/predict", {"events": [{"activity": "a", "timestamp": AS_OF}], "as_of": "x"}, "as_of"),
        ("/predict", {"events": [{"activity": "a", "time": AS_OF}], "risk_of": "?"}, "risk_of"),
        ("/predict", {"events": ["a"], "within": "3d"}, "within"),
        ("/labels", {"labels": [None]}, "labels.0"),
        ("/labels", {"labels": ["a"] * 10_001}, "labels"),
    ],
)
def test_a_bad_request_names_its_field(client, route, body, field):
    reply = client.post(route, json=body)
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert "--" not in reply.json()["error"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[" * 100_000, b'{"events": ["\\ud800"]}'])
def test_a_body_that_is_not_json_is_refused(client, body):
    assert client.post("/predict", content=body).status_code == 400


def test_a_body_has_a_limit_even_without_a_stated_length(client):
    chunks = (b" " * 2**20 for _ in range(MAX_BODY_BYTES // 2**20 + 1))
    assert client.post("/predict", content=chunks).status_code == 413


@pytest.mark.parametrize(
    ("host", "status"), [("[::1]:80", 200), ("127.0.0.1:8000", 200), ("localhost.invalid", 403)]
)
def test_without_a_token_only_local_names_are_answered(client, host, status):
    assert client.get("/model", headers={"Host": host}).status_code == status


def test_a_token_guards_all_that_tells_of_the_model(model):
    client = TestClient(create_app(model, token="s3cret"))
    guarded = [
        ("GET", "/model", None),
        ("POST", "/predict", {"events": []}),
        ("POST", "/labels", {"labels": []}),
    ]
    for header, status in ((b"Bearer s3cret", 200), (b"Bearer s3cre\xff", 401), (b"", 401)):
        for method, route, body in guarded:
            reply = client.request(method, route, json=body, headers={b"Authorization": header})
            assert reply.status_code == status
    for route in ("/", "/page.js", "/health", "/openapi.json"):
        reply = client.get(route)
        assert reply.status_code == 200
        assert not any(activity in reply.text for activity in model.activities)


@pytest.mark.parametrize(("route", "status"), [("/forecast", 404), ("/predict", 405)])
def test_a_wrong_route_is_refused_like_any_bad_request(client, route, status):
    reply = client.get(route)
    assert (reply.status_code, reply.json()["field"]) == (status, "route")
    assert reply.headers.get("allow") == ("POST" if status == 405 else None)


def test_position_counts_the_events_that_the_lifecycle_rule_keeps(tmp_path):
    (tmp_path / "log.csv").write_text("case,activity,lifecycle\n1,a,start\n1,a,complete\n")
    model = cc.train(cc.read_log(tmp_path / "log.csv"), method="context")
    client = TestClient(create_app(model), base_url="http://localhost")
    events = [{"activity": "a", "lifecycle": stage} for stage in ("start", "complete")]
    for options in ({}, {"reasons": True}):
        assert client.post("/predict", json={"events": events, **options}).json()["position"] == 1


def test_an_attribute_that_the_model_does_not_know_is_named(routed):
    client = TestClient(create_app(routed), base_url="http://localhost")
    event = {"activity": "Check", "timestamp": AS_OF}

    def ask(**keys):
        return client.post("/predict", json={"events": [event | keys]}).json()

    right = ask(**{"org:resource": "Ann"})
    assert right["next"]["Approve"] > 0.9 and right["notes"] == []
    assert ask(**{"org:resource": "Ann", "case_id": 7, "colour": "red"}) == right
    assert "'resource'; name it 'org:resource'" in ask(resource="Ann")["error"]
    assert "'resuorce', and ignored it. Did you mean 'org:resource'?" in ask(resuorce=1)["notes"][0]
    both = ask(**{"org:resource": "Ann", "resource": "x"})
    assert both["next"] == right["next"] and "'resource'" in both["notes"][0]
    with pytest.raises(cc.CasecastError, match="org:resource"):
        routed.predict_proba([event | {"Resource": "Ann"}])


def test_requests_with_keys_of_their_own_get_their_own_notes(model):
    bodies = [{"events": [{"activity": model.activities[0], key: 1}]} for key in ("x", "y", "case")]
    replies = asyncio.run(post_together(create_app(model), "/predict", bodies))
    named = [[note.split("'")[1] for note in reply.json()["notes"]] for reply in replies]
    assert named == [["x"], ["y"], []]


def test_a_time_before_every_event_is_refused(client, orders):
    early, late = open_cases(orders, 2)
    for questions in ({}, {"remaining_time": True}):
        body = {"events": late, "as_of": early[0]["timestamp"]} | questions
        refusal = client.post("/predict", json=body).json()
        assert refusal["field"] == "as_of" and "give 2026-02-21" in refusal["error"]
    body = {"cases": [{"events": early}, {"events": late}], "as_of": early[0]["timestamp"]}
    reply = client.post("/predict", json=body).json()
    assert [result["position"] for result in reply["results"]] == [1, 0]
    assert "1 case had not begun" in reply["notes"][0]


def test_labels_in_a_given_language(client):
    for body, action in (({}, "test"), ({"language": "de"}, "testen")):
        reply = client.post("/labels", json={"labels": ["Test Software"], **body})
        assert reply.json()["results"][0]["action"] == action
