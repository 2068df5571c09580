from pathlib import Path

import pytest
from lxml import etree, html
from model_support import AWKWARD_NAMES

import casecast as cc
from casecast.models.conversion import to_bpmn


def test_results_show_names_as_typed(awkward):
    flower = cc.discover_flower(cc.EventLog.from_traces([["start"]]))
    one_case = cc.EventLog.from_traces([AWKWARD_NAMES])
    checked = cc.check(one_case, flower)
    labels = cc.parse_labels(AWKWARD_NAMES)
    for value in (one_case, checked, checked.alignments, checked.alignments[0], labels):
        names = html.fromstring(value._repr_html_()).iter("bdi")
        assert {name.text_content() for name in names} >= set(AWKWARD_NAMES)


def test_models_show_as_pictures():
    tree = cc.discover_inductive(cc.EventLog.from_traces([["order", "pay"]]))
    for model in (tree, tree.to_net(), to_bpmn(tree)):
        assert {"order", "pay"} <= set(etree.fromstring(model._repr_svg_()).itertext())


def test_the_example_notebook_runs(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # A display that fails only leaves an error among the outputs.
            (output,) = cell.outputs
            assert {"text/html", "image/svg+xml"} & output.data.keys(), cell.source
    assert (tmp_path / "report.html").exists()
