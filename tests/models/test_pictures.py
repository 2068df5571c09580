import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import etree
from model_support import AWKWARD_NAMES

from casecast.errors import LimitError, OutputError, UsageError
from casecast.models.conversion import to_bpmn
from casecast.models.tree import TAU, Operator, leaf, node
from casecast.report import pictures
from casecast.report.pictures import draw, element_ids, save_picture
from casecast.support import graphviz

ORDER = node(Operator.SEQUENCE, leaf("order"), node(Operator.CHOICE, leaf("pay"), TAU))
VIEWS = {"tree": lambda tree: tree, "net": lambda tree: tree.to_net(), "bpmn": to_bpmn}


def texts(svg):
    """The text in each group of an SVG, by its id."""
    groups = etree.fromstring(svg).iter("{*}g")
    return {g.get("id"): " ".join(t.text for t in g.iterfind("{*}text")) for g in groups}


@pytest.mark.parametrize("view", VIEWS)
def test_names_show_as_typed(view):
    model = VIEWS[view](node(Operator.CHOICE, *map(leaf, [*AWKWARD_NAMES, "bell\a"])))
    svg = draw(model)
    shown = {text.replace("\xa0", " ") for text in texts(svg).values()}
    assert shown >= {*AWKWARD_NAMES, "bell\\x07"}
    assert svg.startswith(b"<svg") and b"</script" not in svg


@pytest.mark.parametrize("view", VIEWS)
def test_figures_stand_at_their_transitions(view):
    model = VIEWS[view](ORDER)
    svg = draw(model, frequencies={"n1": 1200, "n3": 3}, probabilities={"n3": 0.25}, prefix="x")
    shown, ids = texts(svg), element_ids(model.to_net(), prefix="x")
    assert (shown[ids["n1"]], shown[ids["n3"]]) == ("order 1,200", "pay 3 · 25%")
    assert all(id.startswith("x") for id in shown)


def test_every_place_and_transition_can_be_found():
    net = ORDER.to_net()
    assert texts(draw(net)).keys() >= set(element_ids(net).values())


def test_a_long_model_is_folded_into_rows():
    net = node(Operator.SEQUENCE, *[ORDER] * 30).to_net()
    root = etree.fromstring(draw(net))
    width, height = map(float, root.get("viewBox").split()[2:])
    assert 1 < width / height < 3
    assert len(root.findall(".//{*}g[@class='edge']")) == 2 * len(net.transitions)


def test_formats_follow_the_suffix(tmp_path):
    for name, head in (("a.PNG", b"\x89PNG"), ("a.svg", b"<svg"), ("a.dot", b"digraph")):
        save_picture(ORDER, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(head)


def test_a_png_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PNG_PIXELS", 300)
    header = io.BytesIO(draw(ORDER.to_net(), "png")[16:24])
    assert 200 < int.from_bytes(header.read(4)) <= 300


def test_a_png_without_any_font_is_refused(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs fontconfig")
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    pictures._require_font.cache_clear()
    with pytest.raises(OutputError, match="font"):
        draw(ORDER, "png")


def test_a_missing_system_library_is_named(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(OutputError, match=r"libX11.*install"):
        draw(ORDER)


@pytest.mark.parametrize(
    "options",
    [
        {"format": "pdf"},
        {"prefix": 'a"b'},
        {"frequencies": {"pay": 1}},
        {"probabilities": {"n1": float("nan")}},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(UsageError):
        draw(ORDER, **options)


def test_limits(monkeypatch):
    monkeypatch.setattr(graphviz, "MAX_LAYOUT_ELEMENTS", 100)
    huge = node(Operator.CHOICE, *[leaf("a")] * 100)
    with pytest.raises(LimitError, match="nodes and edges"):
        draw(huge)
    assert draw(huge, "dot").startswith(b"digraph")
    monkeypatch.setattr(graphviz, "MAX_LAYOUT_SECONDS", 0.001)
    with pytest.raises(LimitError, match="seconds"):
        draw(ORDER)


def test_threads_and_other_processes_draw_the_same():
    script = (
        "import sys; from casecast.report.pictures import draw\n"
        "from casecast.models.tree import *\n"
        "tree = node(Operator.OR, leaf('ä'), leaf('b'))\n"
        "from casecast.models.conversion import to_bpmn\n"
        "sys.stdout.buffer.write(draw(to_bpmn(tree).to_net()))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C"}
    other = subprocess.check_output([sys.executable, "-c", script], env=environment)
    net = to_bpmn(node(Operator.OR, leaf("ä"), leaf("b"))).to_net()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(draw, [net, net])) == {other}


def test_a_tree_is_drawn_as_bpmn_unless_that_would_lose_something():
    def signs(model, **options):
        return {text.split()[0] for text in texts(draw(model, **options)).values() if text}

    assert "→" not in signs(ORDER) and "×" in signs(ORDER.to_net(), notation="bpmn")
    assert {"→", "τ"} <= signs(ORDER, notation="tree") == signs(ORDER, frequencies={"n4": 7})
    turns = node(Operator.INTERLEAVING, leaf("a"), leaf("b"))
    assert Operator.INTERLEAVING.value in signs(turns)
    for model, notation in ((turns, "bpmn"), (ORDER.to_net(), "tree"), (ORDER, "epc")):
        with pytest.raises(UsageError, match="notation"):
            draw(model, notation=notation)
