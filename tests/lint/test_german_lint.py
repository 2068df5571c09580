import pytest
from lint_support import bpmn, json_lines, tasks

import casecast as cc
from casecast.labels import group_activities


def found(labels, **options):
    return [(f.rule, f.suggestion) for f in cc.lint_names(labels, **options).findings]


def test_good_labels_have_no_findings():
    labels = ["Rechnung prüfen", "Lege Auftrag an", "Auf Zahlung warten", "Ware erhalten"]
    assert found(labels, strict=True) == []


@pytest.mark.parametrize(
    ("label", "rule", "suggestion"),
    [
        ("Rechnungsprüfung", "not-verb-object", "Rechnung prüfen"),
        ("T02 Freigabe des Auftrags", "not-verb-object", "T02 Auftrag freigeben"),
        ("Prüfung des neuen Angebots", "not-verb-object", 'the verb "prüfen"'),
        ("Analyse von Fehlern", "not-verb-object", 'the verb "analysieren"'),
        ("Antragsbearbeitung", "not-verb-object", "then a verb"),
        ("Kundenberatung", "not-verb-object", "Kunden beraten"),
        ("Zahlungseingang", "not-verb-object", "then a verb"),
        ("Kundendaten", "no-action", "verb"),
        ("Genehmigen", "no-object", "genehmigen"),
        ("Antrag bearbeiten", "vague-verb", "bearbeiten"),
        ("Antrag prüfen und freigeben", "two-actions", "prüfen, freigeben"),
        ("Antrag genemigen", "typo", '"genehmigen"'),
        ("Aufgabe 3", "placeholder", "Name it"),
    ],
)
def test_each_rule(label, rule, suggestion):
    ((own, advice),) = found(["Ware buchen", "Kunde anrufen", label])
    assert own == rule and suggestion in advice


def test_one_step_in_two_wordings():
    findings = found(["Aufträge prüfen", "Auftrag prüfen", "Auftrag nicht prüfen"])
    assert findings == [("same-step", 'Keep to one wording; the usual one is "Auftrag prüfen".')]


def test_events_are_states(save):
    names = ["Auftrag eingegangen", "Ware ist da", "Ware verfügbar", "Ende", "Rechnung senden"]
    events = [f'<endEvent id="e{n}" name="{name}"/>' for n, name in enumerate(names)]
    path = save("a.bpmn", bpmn(*tasks("Ware buchen"), *events))
    findings = cc.lint_labels(path, strict=True).findings
    assert [(f.label, f.rule) for f in findings] == [("Rechnung senden", "event-not-state")]


def test_the_glossary_finds_inflected_terms(save):
    settings = save("casecast.toml", '[glossary.terms]\nAuftrag = ["Bestellung"]')
    findings = found(["Bestellungen prüfen", "Auftrag buchen"], settings=settings)
    assert findings == [("glossary", 'Write "Auftrag" for "Bestellung".')]


def test_french_read_as_german_gets_no_all_clear():
    labels = ["Vérifier la facture", "Envoyer le devis", "Appeler le fournisseur"]
    assert [rule for rule, _ in found(labels, language="de")] == ["not-judged"]


@pytest.mark.parametrize(
    "labels",
    [
        ["Liste des clients"],
        ["Gestion des contrats"],
        ["Archiver le dossier"],
        ["Imprimer rapport"],
        ["Analyse des besoins", "Import des articles", "Relance client"],
        ["Klant bellen"],
        ["Order verwerken"],
        ["Prijs bepalen", "Software testen"],
        ["Wachtwoord resetten", "Klant helpen", "Documenten scannen"],
    ],
)
def test_french_and_dutch_get_no_all_clear(labels):
    assert cc.parse_labels(labels[:1])[0].language != "de"
    assert [rule for rule, _ in found(labels)] == ["not-judged"]


def test_fix_leaves_german_and_says_so(cli, save):
    save("casecast.toml", '[glossary.terms]\ncase = ["ticket"]')
    text = "Rechnungsprüfung\nTicket anlegen\nSoftware Installation\nPrüfung der Ware\n"
    path = save("a.txt", text)
    for options in ([], ["--unsafe"], ["--only", "Rechnungsprüfung"]):
        done = cli("labels", "fix", path, "--write", *options)
        assert path.read_text("utf-8") == text
        assert "Only English is reworded" in done.err


def test_the_language_option(cli, save):
    path = save("a.txt", "Software-Test")
    done = cli("labels", "lint", path, "--language", "de", "--json")
    assert [row["suggestion"] for row in json_lines(done.out)] == ["Software testen"]


def test_merging_and_grouping():
    others = ["Prüfung der Rechnung", "RECHNUNG_PRUEFEN", "Rechnungsprüfung"]
    apart = ["Rechnung nicht prüfen", "Rechnung prüfen 2", "Rechnungen buchen"]
    log = cc.EventLog.from_traces([[name] for name in ["Rechnung prüfen"] * 2 + others + apart])
    merges = {merge.activity: merge.merge_into for merge in cc.propose_merges(log)}
    assert merges == dict.fromkeys(others, "Rechnung prüfen")
    assert set(group_activities(log, "object").activities) == {"Rechnung"}


def test_typos_and_abbreviations_merge():
    slips = ["Unterlagen püfen", "Unterlgen prüfen", "Unterl. prüfen"]
    steps = ["Unterlagen prüfen"] * 2 + slips + ["Konto sperren", "Konto entsperren"]
    log = cc.EventLog.from_traces([["Antrag erfassen", step, "Akte schließen"] for step in steps])
    merges = {merge.activity: merge.merge_into for merge in cc.propose_merges(log)}
    assert merges == dict.fromkeys(slips, "Unterlagen prüfen")
