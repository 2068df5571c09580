import json
import random
import subprocess
import sys
from functools import partial

import pytest

import casecast as cc
from casecast.errors import UsageError
from casecast.labels import train_tagger


@pytest.mark.parametrize(
    ("label", "style", "action", "thing"),
    [
        ("Rechnung prüfen", "VO", "prüfen", "rechnung"),
        ("RECHNUNG_PRUEFEN", "VO", "prüfen", "rechnung"),
        ("rechnung-pruefen", "VO", "prüfen", "rechnung"),
        ("Rechnung pru\u0308fen", "VO", "prüfen", "rechnung"),
        ("Rechnung prü-\nfen", "VO", "prüfen", "rechnung"),
        ("T02 Prüfe Rechnung", "VO", "prüfen", "rechnung"),
        ("Lege den Auftrag an", "VO", "anlegen", "auftrag"),
        ("Gib Zahlung frei", "VO", "freigeben", "zahlung"),
        ("Bestellung freizugeben", "VO", "freigeben", "bestellung"),
        ("Im System Auftrag anlegen", "VO", "anlegen", "auftrag"),
        ("Dem Kunden das Angebot senden", "VO", "senden", "angebot"),
        ("Fragen und Antworten sammeln", "VO", "sammeln", "fragen und antworten"),
        ("Termin verlegen", "VO", "verlegen", "termin"),
        ("Röntgenbild befunden", "VO", "befunden", "röntgenbild"),
        ("Antrag für vollständig befunden", "DES", "befinden", "antrag"),
        ("Termin für Kunden vergeben", "VO", "vergeben", "termin"),
        ("Verordnung der Heilmittel", "AN-OF", "verordnen", "heilmittel"),
        ("Pull Request mergen", "VO", "mergen", "pull request"),
        ("Prüfung der Unterlagen", "AN-OF", "prüfen", "unterlagen"),
        ("Prüfen des Antrags", "AN-OF", "prüfen", "antrag"),
        ("Rechnungsprüfung", "AN-NP", "prüfen", "rechnung"),
        ("Rechnungs-\nprüfung", "AN-NP", "prüfen", "rechnung"),
        ("Rechnungskontierung", "AN-NP", "kontieren", "rechnung"),
        ("Warenannahme", "AN-NP", "annehmen", "ware"),
        ("QS-Freigabe", "AN-NP", "freigeben", "QS"),
        ("Endkontrolle", "AN-NP", "kontrollieren", None),
        ("Freigabe Bestellung", "AN-IRR", "freigeben", "bestellung"),
        ("Auftrag: Freigabe", "AN-IRR", "freigeben", "auftrag"),
        ("Rechnung ausgestellt", "DES", "ausstellen", "rechnung"),
        ("Antrag wurde zurückgezogen", "DES", "zurückziehen", "antrag"),
        ("Lager stellt Ware bereit", "DES", "bereitstellen", "ware"),
        ("Test bestanden", "DES", "bestehen", "test"),
        ("Nimm Anruf entgegen", "VO", "entgegennehmen", "anruf"),
        ("Neuer Auftrag", "NA", None, "neuer auftrag"),
        ("Offene Fragen", "NA", None, "offene fragen"),
        ("Schlussrechnung", "NA", None, "schlussrechnung"),
    ],
)
def test_a_label_alone(label, style, action, thing):
    (parsed,) = cc.parse_labels(label)
    assert (parsed.language, parsed.style, parsed.action, parsed.object) == (
        "de",
        style,
        action,
        thing,
    )


def test_the_other_components():
    labels = ["Kunde sendet Antrag per Post", "Brief manuell drucken und versenden", "Datenimport"]
    sentence, double, compound = cc.parse_labels(labels)
    assert (sentence.actor, sentence.addition) == ("kunde", "per post")
    assert (double.actions, double.modifier) == (("drucken", "versenden"), "manuell")
    assert [(w.text, w.tag) for w in compound.words] == [("Daten", "BO-NP"), ("import", "A-NP")]


def test_any_words_in_any_order_get_a_parse():
    words = "Rechnung prüfen Prüfung der an und zu ist bitte ob Warenannahme lege gibt frei 1 İ ẞ"
    pool, rng = [*words.split(), *",/-:()?\n\u00ad"], random.Random(0)
    labels = [rng.choice(" _-").join(rng.choices(pool, k=rng.randrange(7))) for _ in range(1500)]
    for parsed in cc.parse_labels(labels, language="de"):
        assert all(w.text and parsed.label[w.start : w.end] == w.text for w in parsed.words)
        assert (parsed.style == "NA") == (not parsed.actions)


def languages(labels, **options):
    return [parsed.language for parsed in cc.parse_labels(labels, **options)]


def test_english_and_other_languages_are_not_taken_for_german():
    labels = ["Call Müller", "Notify Siemens", "Ship to Bremen", "Die casting", "Start", "Aprove"]
    labels += ["Send Angebot", "Vérifier la facture", "Validation des données", "Brief versturen"]
    assert set(languages(labels, context=False)) == set(languages(labels[:2])) == {"en"}


def test_a_group_settles_what_a_label_leaves_open():
    labels = ["Ware buchen", "Kunde anrufen", "Software-Test", "Software-Test", "Check order"]
    assert languages(labels, groups=[0, 0, 0, 1, 1]) == ["de", "de", "de", "en", "en"]
    assert languages(["Ware buchen", "Check order", "Send bill"]) == ["de", "en", "en"]


def test_a_language_that_is_given_wins(cli, tmp_path, corpora):
    assert languages("Software-Test", language="de") == ["de"]
    settings = tmp_path / "casecast.toml"
    settings.write_text('language = "en"')
    assert languages("Ware buchen", settings=settings) == ["en"]
    done = cli("labels", "parse", "Test", "--config", settings, "--language", "de", "--json")
    assert json.loads(done.out)["action"] == "testen"
    own = train_tagger(corpora / "german.txt", tagger="hmm", english=False)
    assert languages("Ware buchen", tagger=own) == ["en"]
    with pytest.raises(UsageError, match="auto, en or de"):
        cc.parse_labels("Ware buchen", language="fr")


def test_the_glossary_reaches_python(tmp_path):
    settings = tmp_path / "casecast.toml"
    settings.write_text('[glossary]\nverbs = ["escrow", "togglen"]\nnames = ["Datenimport"]')
    parse = partial(cc.parse_labels, settings=settings)
    assert parse("Escrow payment")[0].action == "escrow"
    assert parse("Feature togglen", language="de")[0].confidence > 0.9
    assert parse("Datenimport")[0].style == "NA"


def test_english_does_not_load_the_german_lexicon():
    code = (
        "import casecast as cc; from casecast.labels.german.lexicon import german_lexicon as own;"
        "cc.parse_labels(['Check PO', 'T02 Send order', 'Chek order']);"
        "assert not own.cache_info().misses"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
