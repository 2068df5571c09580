import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from lint_support import bpmn, epml, json_lines, tasks

from casecast.labels.lint.linter import lint_labels


def found(cli, *arguments):
    done = cli("labels", "lint", *arguments, "--json")
    return [(row["label"], row["rule"]) for row in json_lines(done.out)]


def test_text_gives_the_place_the_rule_and_the_mix_of_styles(cli, save):
    path = save("m/a.bpmn", bpmn(*tasks("Check order", "Creation of&#10;invoice")))
    done = cli("labels", "lint", "m")
    assert done.status == 1
    assert done.out.splitlines()[0] == (
        f'{path}:5: warning not-verb-object: "Creation of invoice" (Orders / t2).'
        ' Write "Create invoice".'
    )
    assert re.search(r"^m +1 +2 +50% +0% +0% +50% ", done.out, re.MULTILINE)


def test_a_clean_model_passes(cli, save):
    done = cli("labels", "lint", save("a.bpmn", bpmn(*tasks("Check order"))), "--json")
    assert (done.status, done.out) == (0, "")


def test_sarif(cli, save):
    save("my models/a.bpmn", bpmn(*tasks("Creation of invoice [a](b)")))
    save("my models/b.bpmn", "<definitions")
    (run,) = json.loads(cli("labels", "lint", "my models", "--sarif").out)["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "not-verb-object"
    assert r"\[a\](b)" in result["message"]["text"]
    (location,) = result["locations"]
    assert location["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20models/a.bpmn"},
        "region": {"startLine": 4},
    }
    assert location["logicalLocations"][0]["fullyQualifiedName"] == "Orders/t1"
    rules = run["tool"]["driver"]["rules"]
    assert all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in rules)
    assert run["invocations"][0]["executionSuccessful"] is False


@pytest.mark.parametrize(
    ("settings", "options", "status"),
    [
        ("", [], 1),
        ("", ["--fail-on", "error"], 0),
        ('fail-on = "never"', [], 0),
        ('fail-on = "never"', ["--fail-on", "info"], 1),
        ('[rules]\nvague-verb = "error"', ["--fail-on", "error"], 1),
        ('[rules]\nvague-verb = "info"', [], 0),
        ('[rules]\nvague-verb = "off"', ["--fail-on", "info"], 0),
        ('[glossary]\nverbs = ["handle"]', [], 0),
        ('[glossary]\nvague-verbs = ["do"]', [], 0),
        ('exclude = ["old/"]', [], 0),
    ],
)
def test_settings_decide_what_fails(cli, save, settings, options, status):
    save("casecast.toml", settings, "utf-8-sig")
    assert cli("labels", "lint", save("old/a.txt", "Handle complaint"), *options).status == status


def test_the_glossary_names_the_term_to_use(cli, save):
    save("team.toml", '[glossary.terms]\n"sales invoice" = ["bill", "invoice"]')
    path = save("a.txt", "Send sales invoice\nSend sales invoice\nSend bills")
    assert found(cli, path, "--config", "team.toml") == [
        ("Send bills", "glossary"),
        ("Send bills", "same-step"),
    ]


def test_a_waiver_covers_one_element_of_one_model(save):
    path = save("m/a.epml", epml(A=["Handle complaint"], B=["Handle complaint"]))
    waiver = '[[waiver]]\nfile = "a.epml"\nmodel = "A"\nid = {}\nreason = "A legal term"\n'
    settings = save("m/casecast.toml", waiver.format(1) + waiver.format(9))
    result = lint_labels(path, settings=settings)
    assert [finding.model for finding in result.findings] == ["B"]
    assert result.waived == len(result.unused_waivers) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[rules\n", "line 1"),
        ('[rules]\nvague-verbs = "off"', "did you mean 'vague-verb'"),
        ('[rules]\nno-name = "fatal"', "choose from info"),
        ("[rules]\nno-name = 1", "text in quotes"),
        ('[[waiver]]\nid = "t1"', "no reason"),
        ('[[waiver]]\nreason = "Old"', "names no element"),
        ('[glossary.terms]\ninvoice = [""]', "only words"),
    ],
)
def test_wrong_settings_are_refused(cli, save, settings, cause):
    save("casecast.toml", settings)
    done = cli("labels", "lint", save("a.txt", "Check order"))
    assert done.status == 2 and cause in done.err and "casecast.toml" in done.err


def test_a_baseline_fails_only_new_findings(cli, save, monkeypatch):
    old = tasks("Creation of invoice", "Handle complaint")
    save("m/a.bpmn", bpmn(*old))
    assert cli("labels", "lint", "m", "--baseline", "known.jsonl").status == 2
    assert cli("labels", "lint", "m", "--baseline", "known.jsonl", "--update-baseline").status == 0
    save("m/a.bpmn", bpmn("\n\n", *old))
    assert cli("labels", "lint", "m", "--baseline", "known.jsonl").status == 0
    save("m/a.bpmn", bpmn(*old, '<task id="new" name="Handle complaint"/>'))
    monkeypatch.chdir("m")
    done = cli("labels", "lint", "a.bpmn", "--baseline", "../known.jsonl", "--json")
    assert (done.status, [row["id"] for row in json_lines(done.out)]) == (1, ["new"])


def test_a_baseline_holds_for_some_of_the_files(cli, save):
    for name, label in {
        "a": "Send the invoice",
        "b": "Send the invoice",
        "c": "Send invoice",
    }.items():
        save(f"m/{name}.bpmn", bpmn(*tasks(label)))
    save("m/d.bpmn", bpmn(*tasks("Handle complaint")))
    save("casecast.toml", 'baseline = "known.jsonl"')
    cli("labels", "lint", "m", "--update-baseline")
    assert found(cli, "m/a.bpmn", "m/c.bpmn") == []
    cli("labels", "lint", "m/a.bpmn", "--update-baseline")
    assert found(cli, "m") == []


def test_a_baseline_follows_a_renamed_file_but_not_a_copy(cli, save):
    save("casecast.toml", 'baseline = "known.jsonl"')
    path, other = save("m/a.bpmn", bpmn(*tasks("Handle claim"))), save("m/z.txt", "Pay fee")
    cli("labels", "lint", "m", "--update-baseline")
    path = path.rename("m/b.bpmn")
    cli("labels", "lint", other, "--update-baseline")
    assert found(cli, "m") == []
    copy = save("m/c.bpmn", path.read_text())
    assert found(cli, "m") == [("Handle claim", "vague-verb")]
    path.unlink(), copy.unlink()
    cli("labels", "lint", "m", "--update-baseline")
    assert Path("known.jsonl").read_text() == ""


def test_a_changed_file_is_compared_with_the_others(cli, save):
    save("m/old.bpmn", bpmn(*tasks("Dispatch invoice", "Handle claim")))
    save("m/broken.bpmn", "<definitions")
    path = save("m/new.bpmn", bpmn(*tasks("Send invoice")))
    assert found(cli, path) == []
    assert found(cli, path, "--compare-with", ".") == [("Send invoice", "same-step")]


def test_another_language_gets_no_all_clear(cli, save):
    path = save(
        "a.txt", "Vérifier la demande\nEnvoyer le devis\nAppeler le fournisseur\nHandle claim"
    )
    done = cli("labels", "lint", path, "--report", "a.html")
    assert done.status == 1
    assert done.out.startswith("a.txt: warning not-judged: 3 of its 4 activities cannot be judged")
    assert re.search('"lead">\\s*Most labels could not be judged', Path("a.html").read_text())


def test_parse_knows_the_glossary(cli, save):
    save("casecast.toml", '[glossary]\nverbs = ["deprovision", "put away", "escrow"]')
    done = cli("labels", "parse", "Deprovision user", "Put away stock", "Escrow payment", "--json")
    assert [(row["style"], row["action"], row["object"]) for row in json_lines(done.out)] == [
        ("VO", "deprovision", "user"),
        ("VO", "put away", "stock"),
        ("VO", "escrow", "payment"),
    ]


def test_the_small_install_has_what_linting_imports(save):
    listed = (Path(__file__).parents[2] / "requirements-lint.txt").read_text()
    allowed = {"casecast", *re.findall(r"^[\w-]+", listed, re.MULTILINE)}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if allowed.isdisjoint(owner.lower().replace("_", "-") for owner in owners)
    ]
    save("a.bpmn", bpmn(*tasks("Invoice creation")))
    script = f"""
import sys
class Absent:
    def find_spec(name, *_):
        if name in {absent}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
from casecast.cli import run
lines = "labels lint a.bpmn --report a.html", "labels fix a.bpmn", "labels parse a.bpmn", "info a"
print([run(line.split()) for line in lines])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("[1, 0, 0, 2]\n") and "all its dependencies" in done.stderr


def test_json_output_serves_as_a_baseline(cli, save):
    path = save("a.txt", "Handle complaint")
    baseline = save("ci/known.jsonl", cli("labels", "lint", path, "--json").out)
    save("a.txt", "Approve\nHandle complaint")
    assert found(cli, path, "--baseline", baseline) == [("Approve", "no-object")]


def test_updating_never_replaces_another_kind_of_file(cli, save):
    other = save("b.bpmn", bpmn())
    done = cli("labels", "lint", save("a.txt", "Pay"), "--baseline", other, "--update-baseline")
    assert done.status == 2 and other.read_text() == bpmn()


def test_the_hooks_run_on_models(cli, save):
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    lint, fix = (shlex.split(entry)[1:] for entry in re.findall("entry: (.*)", hooks))
    path = save("a.bpmn", bpmn(*tasks("Creation of invoice")))
    assert all(re.search(pattern, str(path)) for pattern in re.findall("files: (.*)", hooks))
    assert [cli(*command, path).status for command in (lint, fix, lint)] == [1, 0, 0]
