import shutil
import subprocess
from pathlib import Path

import pytest

from casecast import read_log
from casecast.labels.lint.fixing import fix_labels
from casecast.labels.lint.linter import lint_collection
from casecast.labels.lint.settings import LintSettings
from casecast.labels.merging.proposals import propose_merges
from casecast.labels.sources import read_collection
from casecast.labels.tagging.storage import load_tagger


def model_folders(data):
    return [data / "collections", *(data / "formats" / f for f in ("bpmn", "epml", "pnml", "ptml"))]


@pytest.fixture(scope="module")
def collection(data):
    return read_collection(model_folders(data))


def fixed_copies(paths):
    """Each file that has something to fix, with its fix saved here."""
    for path in paths:
        if (fix := fix_labels(path, unsafe=True)).changes:
            fix.write(path.name)
            yield path, Path(path.name), fix


def test_every_model_is_linted(data, collection):
    result = lint_collection(collection, LintSettings(), load_tagger())
    files = [path for folder in model_folders(data) for path in folder.rglob("*.*")]
    assert result.problems == result.skipped == []
    assert sorted(result.files) == sorted(map(str, files))
    assert (result.collections[0].models, result.collections[0].labels) == (604, 2433)


def test_fixes_change_only_labels_and_only_once(collection):
    documents = {d.path: d for d in collection.documents}
    copies = list(fixed_copies(documents))
    assert {path.suffix for path, _, _ in copies} >= {".bpmn", ".epml", ".ptml"}
    for path, copy, fix in copies:
        assert fix_labels(copy, unsafe=True).content == fix.content
        old, (new,) = documents[path], read_collection(copy).documents
        pairs = zip(old.nodes, new.nodes, strict=True)
        changed = [after.label for before, after in pairs if before.label != after.label]
        assert changed == [change.replacement for change in fix.changes]
        assert outside_labels(old) == outside_labels(new)


def outside_labels(document):
    cuts = sorted({span[:2] for node in document.activities for span in node.spans})
    bounds = [0, *(offset for cut in cuts for offset in cut), None]
    return [document.source.text[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True)]


def test_bpmn_moddle_reads_the_same_elements_and_layout(data):
    probe = ["node", "-e", "require('bpmn-moddle')"]
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs node, and bpmn-moddle on NODE_PATH")
    paths = sorted(path for folder in model_folders(data) for path in folder.rglob("*.bpmn"))
    originals, copies, _ = zip(*fixed_copies(paths), strict=True)
    script = Path(__file__).with_name("moddle_tree.cjs")
    before, after = (
        subprocess.run(["node", script, *files], capture_output=True, check=True).stdout
        for files in (originals, copies)
    )
    assert before.count(b"\n") == len(copies) > 10 and b"dc:Bounds" in before
    assert before == after


@pytest.mark.parametrize("name", ["receipt", "sepsis", "helpdesk", "bpic2020_domestic"])
def test_a_tidy_log_gets_no_merge(data, name):
    assert propose_merges(read_log(data / "logs" / f"{name}.xes.gz")) == []
