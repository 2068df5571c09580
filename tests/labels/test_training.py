import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from casecast import CasecastError, parse_labels
from casecast.formats.archive import read_archive, write_archive
from casecast.labels import load_tagger, save_tagger, train_tagger
from casecast.labels.tagging.storage import first_tagger

SAVED = Path(__file__).with_name("saved")
KINDS = ["default", "hmm"]


def tags(label, tagger):
    return " ".join(word.tag for word in parse_labels([label], tagger=tagger)[0].words)


@pytest.mark.parametrize("kind", KINDS)
def test_german(corpora, kind):
    tagger = train_tagger(corpora / "german.txt", tagger=kind, english=False)
    assert not tagger.lexicon.entries
    assert tags("Vertrag an Kunde schicken", tagger) == "BO-VO P-VO AO-VO A-VO"
    assert tags("Mahnung drucken und buchen", tagger) == "BO-VO A-VO C-VO A-VO"
    labels = ["Lieferung prüfen", "Prüfung der Lieferung", "Lieferung geprüft"]
    parsed = parse_labels(labels, tagger=tagger, context=False)
    assert [own.style for own in parsed] == ["VO", "AN-OF", "DES"]
    assert {(own.action, own.object) for own in parsed} == {("prüfen", "lieferung")}
    assert parsed[0].confidence > 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_events(corpora, kind):
    tagger = train_tagger(corpora / "events.txt", tagger=kind, augment=kind == "hmm")
    assert tags("Lease needs to be renewed", tagger) == "BO-DES MOD-DES MOD-DES MOD-DES A-DES"
    assert tags("End of month", tagger) == "BO-NA BO-NA BO-NA"


@pytest.mark.parametrize("kind", KINDS)
def test_gateways(corpora, kind):
    tagger = train_tagger(corpora / "gateways.txt", tagger=kind, augment=kind == "hmm")
    assert tags("Is invoice approved?", tagger) == "MOD-DES BO-DES A-DES SC-DES"
    assert tags("Order complete?", tagger) == "BO-NA BO-NA SC-NA"


@pytest.mark.parametrize("kind", KINDS)
def test_going_on_from_the_shipped_tagger_learns_and_remembers(write, kind, few_bundled_labels):
    assert tags("Book transfer", kind) == "A-VO BO-VO"
    corpus = write("c.txt", "Book/BO-NP transfer/A-NP\n" * (1 if kind == "default" else 50))
    tagger = train_tagger(corpus, base=kind)
    assert tags("Book transfer", tagger) == "BO-NP A-NP"
    assert tags("Book transfer", kind) == "A-VO BO-VO"
    for label in ("Send offer to customer", "Creation of invoice", "Clerk creates invoice"):
        assert tags(label, tagger) == tags(label, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_tagger_parses_the_same(corpora, tmp_path, kind):
    tagger = train_tagger(corpora / "german.txt", tagger=kind, english=False)
    save_tagger(tagger, tmp_path / "t")
    labels = ["Prüfung der Ware", "Kunde prüft Vertrag", "Etwas Neues"]
    assert parse_labels(labels, tagger=tmp_path / "t") == parse_labels(labels, tagger=tagger)
    with zipfile.ZipFile(tmp_path / "t") as archive:
        assert json.loads(archive.read("manifest.json"))["version"] == 2


@pytest.mark.parametrize(("kind", "version"), [("default", 1), ("hmm", 1), ("default", 2)])
def test_saved_files_still_give_the_same_answers(kind, version):
    """They were trained on corpora/rentals.txt with a cut-down lexicon. Never make them anew."""
    folder = SAVED if version == 1 else SAVED.with_name(f"saved-{version}")
    expected = json.loads((folder / f"version-{version}.json").read_text())[kind]
    tagger = load_tagger(folder / f"{kind}-version-{version}.tagger")
    for parsed in parse_labels(expected, tagger=tagger, context=False):
        words, action, confidence = expected[parsed.label]
        assert (" ".join(word.tag for word in parsed.words), parsed.action) == (words, action)
        assert parsed.confidence == pytest.approx(confidence, abs=0.002)


def test_a_version_1_tagger_keeps_its_context_and_its_features(write, tmp_path):
    """The confidences are those of release 0.1.0."""
    parsed = parse_labels(["Process documentation", "Budget approval"], tagger=first_tagger())
    assert [own.confidence for own in parsed] == [0.591, 0.998]
    corpus = write("c.txt", "Pay/A-VO rent/BO-VO")
    save_tagger(train_tagger(corpus, base=first_tagger(), augment=False), tmp_path / "t")
    assert load_tagger(tmp_path / "t").version == 1


def test_every_process_trains_the_same_bytes(corpora, tmp_path, few_bundled_labels):
    code = (
        "import pathlib, sys; from casecast.labels.training import fitting;"
        f"fitting.DATA = pathlib.Path({str(few_bundled_labels)!r});"
        "from casecast.cli import run; run(sys.argv[1:])"
    )
    for seed in "12":
        arguments = ["labels", "train", corpora / "rentals.txt", "-o", tmp_path / seed]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", code, *arguments], env=environment, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_train_and_parse_from_the_command_line(cli, corpora, tmp_path):
    path = tmp_path / "german.tagger"
    assert cli("labels", "train", corpora / "german.txt", "--no-lexicon", "-o", path).status == 0
    parsed = json.loads(cli("labels", "parse", "Ware prüfen", "--tagger", path, "--json").out)
    assert (parsed["action"], parsed["object"]) == ("prüfen", "ware")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Pay rent", [], "No label has a tag"),
        ("Pay/A-VO", ["--base", "rules"], "not a default tagger"),
        ("Pay/A-VO", ["--base", "default", "--tagger", "hmm"], "--base is not a hmm tagger"),
        ("Pay/A-VO", ["--base", "default", "--no-lexicon"], "without --base"),
        ("Pay/A-VO", ["--seed=-1"], "--seed is negative"),
    ],
)
def test_bad_training_writes_nothing(cli, write, tmp_path, text, options, message):
    outcome = cli("labels", "train", write("c.txt", text), "-o", tmp_path / "t", *options)
    assert (outcome.status, (tmp_path / "t").exists()) == (2, False)
    assert message in outcome.err


def test_training_never_replaces_its_corpus(cli, write):
    path = write("c.txt", "Pay/A-VO")
    assert cli("labels", "train", path, "-o", path).status == 2
    assert path.read_text() == "Pay/A-VO"


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [("tagger", 3, "upgrade"), ("tagger", 1, "damaged"), ("predictor", 1, "not a tagger")],
)
def test_other_files_are_refused(tmp_path, kind, version, message):
    write_archive(tmp_path / "t", kind, version, {"model": "crf"})
    with pytest.raises(CasecastError, match=message):
        load_tagger(tmp_path / "t")


def array_places(value):
    """The container and key of every array in a saved state."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, np.ndarray):
            yield value, key
        elif isinstance(item, dict | list):
            yield from array_places(item)


def damaged_copies(array):
    yield from (None, array.tolist(), array[:-1], array[..., :1], array[None], array[:0])
    yield from (array.astype(dtype) for dtype in (np.int16, complex, bool, str))
    # Every byte is a valid weight.
    values = {"int8": (), "int32": (-1, 1 << 22)}.get(array.dtype.name, (np.nan, np.inf, -99, 1e30))
    for value in values:
        copy = array.copy()
        copy.flat[-1] = value
        yield copy


def assert_refused(state, path):
    write_archive(path, "tagger", 1, state)
    with pytest.raises(CasecastError, match=r"^[^\n]* is damaged[^\n]*$"):
        load_tagger(path)


@pytest.mark.parametrize(("kind", "arrays"), [("default", 7), ("hmm", 5)])
def test_every_damaged_array_is_refused(tmp_path, kind, arrays):
    state = read_archive(SAVED / f"{kind}-version-1.tagger", "tagger", 1)
    places = list(array_places(state))
    assert len(places) == arrays
    for container, key in places:
        array = container[key]
        for damaged in damaged_copies(array):
            container[key] = damaged
            assert_refused(state, tmp_path / "t")
        container[key] = array


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_word_lists_are_refused(tmp_path, kind):
    state = read_archive(SAVED / f"{kind}-version-1.tagger", "tagger", 1)
    words, lexicon = state["words"], state["lexicon"]
    for damaged in (None, "pay", [*words[1:], 7], [*words[1:], words[1]]):
        assert_refused(state | {"words": damaged}, tmp_path / "t")
    for damaged in ({"words": 7}, {"verbs": ""}, {"kinds": [[7]] * len(lexicon["kinds"])}):
        assert_refused(state | {"lexicon": lexicon | damaged}, tmp_path / "t")


@pytest.mark.parametrize("version", [0, 3, "2", None, []])
def test_unknown_features_are_refused(tmp_path, version):
    state = read_archive(SAVED / "default-version-1.tagger", "tagger", 1)
    assert_refused(state | {"version": version}, tmp_path / "t")


def test_a_style_prior_of_zero_is_refused(tmp_path):
    state = read_archive(SAVED / "default-version-1.tagger", "tagger", 1)
    state["style_shares"][0] = 0
    assert_refused(state, tmp_path / "t")
