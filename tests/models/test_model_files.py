"""PNML and PTML dialects, round trips, and damaged files."""

import random
import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree
from model_support import AWKWARD_NAMES, bpmn_text, flows, language, names, tasks, trees

from casecast.errors import CasecastError, InputError, LimitError, OutputError, UsageError
from casecast.formats import xml
from casecast.formats.models import read_model, write_model
from casecast.models.petri import NetBuilder
from casecast.models.stochastic import StochasticNet
from casecast.models.tree import TAU, Operator, leaf, node

reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

PAY = (
    '<place id="i"/><place id="o"><name><text>paid</text></name></place>'
    '<transition id="t"><name><text>pay</text></name></transition>\n'
    '<arc source="i" target="t"/><arc source="t" target="o"/>'
)


def pnml(body=PAY, after=""):
    return f'<pnml><net id="n"><page id="g">{body}</page>{after}</net></pnml>'


def final(*markings):
    entries = (
        "".join(f'<place idref="{id}"><text>{n}</text></place>' for id, n in marking.items())
        for marking in markings
    )
    return f"<finalmarkings>{''.join(f'<marking>{e}</marking>' for e in entries)}</finalmarkings>"


def ptml(body, *edges):
    body += "".join(f'<parentsNode sourceId="{a}" targetId="{b}"/>' for a, b in edges)
    return f'<ptml><processTree root="r">{body}</processTree></ptml>'


@st.composite
def nets(draw):
    builder = NetBuilder()
    places = st.lists(st.sampled_from([builder.place() for _ in range(4)]), max_size=4)
    for label in draw(st.lists(st.none() | names, max_size=4)):
        builder.transition(label, draw(places), draw(places))
    return builder.build(draw(places), draw(places))


@reuses_files
@given(nets())
def test_pnml_round_trip(tmp_path, net):
    write_model(net, tmp_path / "a.pnml")
    assert read_model(tmp_path / "a.pnml") == net


# Our own reading of the standard's grammar for place/transition nets, without graphics.
ISO_GRAMMAR = """
<grammar xmlns="http://relaxng.org/ns/structure/1.0"
  ns="http://www.pnml.org/version-2009/grammar/pnml"
  datatypeLibrary="http://www.w3.org/2001/XMLSchema-datatypes">
<start><element name="pnml"><element name="net"><ref name="object"/>
  <attribute name="type"><value>http://www.pnml.org/version-2009/grammar/ptnet</value></attribute>
  <element name="page"><ref name="object"/><zeroOrMore><choice>
    <element name="place"><ref name="object"/><optional><element name="initialMarking">
      <element name="text"><data type="nonNegativeInteger"/></element></element></optional>
      <ref name="tools"/></element>
    <element name="transition"><ref name="object"/><ref name="tools"/></element>
    <element name="arc"><ref name="object"/><attribute name="source"/><attribute name="target"/>
      <optional><element name="inscription">
      <element name="text"><data type="positiveInteger"/></element></element></optional></element>
  </choice></zeroOrMore></element><ref name="tools"/></element></element></start>
<define name="object"><attribute name="id"><data type="NCName"/></attribute>
  <optional><element name="name"><element name="text"><text/></element></element></optional>
</define>
<define name="tools"><zeroOrMore><element name="toolspecific"><attribute name="tool"/>
  <attribute name="version"/><zeroOrMore><ref name="any"/></zeroOrMore></element></zeroOrMore>
</define>
<define name="any"><element><anyName/><zeroOrMore><choice>
  <attribute><anyName/></attribute><text/><ref name="any"/></choice></zeroOrMore></element></define>
</grammar>"""


@reuses_files
@given(nets())
def test_iso_pnml_keeps_to_the_grammar_and_loses_nothing(tmp_path, net):
    grammar, path = etree.RelaxNG(etree.fromstring(ISO_GRAMMAR)), tmp_path / "iso.pnml"
    write_model(StochasticNet(net, (1.0,) * len(net.transitions)), path, iso_pnml=True)
    grammar.assertValid(etree.parse(path))
    write_model(net, path, iso_pnml=True)
    assert read_model(path) == net


@reuses_files
@given(trees(labels=names))
def test_ptml_round_trip(tmp_path, tree):
    write_model(tree, tmp_path / "a.ptml")
    back = read_model(tmp_path / "a.ptml")
    assert language(back, 3) == language(tree, 3)
    if all(t.operator is not Operator.LOOP or len(t.children) == 2 for t in tree.walk()):
        assert back == tree


@settings(reuses_files, max_examples=15)
@given(trees(labels=names))
@example(node(Operator.CHOICE, *map(leaf, AWKWARD_NAMES)))
def test_bpmn_round_trip(tmp_path, tree):
    write_model(tree, tmp_path / "a.bpmn")
    assert language(read_model(tmp_path / "a.bpmn"), 3) == language(tree, 3)
    root = xml.parse_xml(tmp_path / "a.bpmn")
    drawn = {part.get("bpmnElement"): part for part in root.find(".//{*}BPMNPlane")}
    assert drawn.keys() == {part.get("id") for part in root.find("{*}process")}
    for flow in root.iter("{*}sequenceFlow"):
        path = drawn[flow.get("id")]
        for corner, end in ((path[0], "sourceRef"), (path[-1], "targetRef")):
            box = {key: float(value) for key, value in drawn[flow.get(end)][0].attrib.items()}
            assert -3 <= float(corner.get("x")) - box["x"] <= box["width"] + 3
            assert -3 <= float(corner.get("y")) - box["y"] <= box["height"] + 3


@pytest.mark.parametrize("keep", [False, True])
def test_inclusive_gateways_are_kept_on_request(tmp_path, keep):
    path = tmp_path / "a.bpmn"
    write_model(node(Operator.OR, leaf("a"), leaf("b")), path, inclusive_gateways=keep)
    assert (b"inclusiveGateway" in path.read_bytes()) == keep
    assert language(read_model(path)) == {"a", "b", "ab", "ba"}


def pipe_net(marking, weight):
    return pnml(
        f'<place id="i"><initialMarking><value>{marking}</value></initialMarking></place>'
        '<place id="o"><initialMarking><value>Default,0,Red,0</value></initialMarking></place>'
        '<transition id="t"/><arc source="t" target="o"/>'
        f'<arc source="i" target="t"><inscription><value>{weight}</value></inscription></arc>'
    )


@pytest.mark.parametrize("two", ["Default,2", "Default,2,Red,0", "Default,0,Red,2", "Red, 2"])
def test_pipe_colours_that_are_not_in_use_are_ignored(tmp_path, two):
    (tmp_path / "a.pnml").write_text(pipe_net(two, two))
    net = read_model(tmp_path / "a.pnml")
    assert (net.initial, net.transitions[0].inputs) == ((2, 0), ((0, 2),))


@pytest.mark.parametrize("marking", ["Default,1,Red,1", "Default,0,Red,1"])
def test_two_pipe_colours_in_use_are_refused(tmp_path, marking):
    (tmp_path / "a.pnml").write_text(pipe_net(marking, "Default,1,Red,0"))
    with pytest.raises(InputError, match=r"coloured nets.*'Default', 'Red'"):
        read_model(tmp_path / "a.pnml")


def test_deep_trees_round_trip(tmp_path):
    tree = leaf("a")
    for _ in range(3000):
        tree = node(Operator.CHOICE, TAU, tree)
    write_model(tree, tmp_path / "a.ptml")
    assert read_model(tmp_path / "a.ptml") == tree


def test_ids_that_xml_forbids_are_replaced(tmp_path):
    builder = NetBuilder()
    builder.transition("a", [builder.place("a b")], [builder.place("a_b")], id="1")
    write_model(builder.build([0], [1]), tmp_path / "a.pnml")
    net = read_model(tmp_path / "a.pnml")
    assert (net.places, net.transitions[0].id, language(net)) == (("a_b_1", "a_b"), "n1", {"a"})


@pytest.mark.parametrize(
    ("model", "name", "error"),
    [
        (leaf("bell\a"), "a.pnml", OutputError),
        (leaf("a").to_net(), "a.ptml", UsageError),
        (node(Operator.INTERLEAVING, leaf("a"), leaf("b")), "a.ptml", InputError),
        (leaf("a"), "a.txt", UsageError),
    ],
)
def test_a_refused_write_leaves_nothing(tmp_path, model, name, error):
    with pytest.raises(error):
        write_model(model, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("after", ["", final({"i": 0, "o": 0})])
def test_missing_markings_come_from_source_and_sink(read, after):
    net = read(pnml(after=after))
    assert (net.initial, net.final) == ((1, 0), (0, 1))


def test_an_ambiguous_marking_is_asked_for(read):
    text = pnml(PAY + '<place id="x"/><arc source="t" target="x"/>')
    with pytest.raises(InputError, match=r"no final marking and 2 sink places \('o', 'x'\)"):
        read(text)
    assert read(text, final=["paid", "x"]).final == (0, 1, 1)
    assert read(text, initial={"i": 2}, final="x").initial == (2, 0, 0)
    with pytest.raises(UsageError, match="'y'"):
        read(text, final=["y"])


def test_any_of_several_final_markings_accepts(read):
    assert language(read(pnml(after=final({"i": 1}, {"o": 1})))) == {"", "pay"}


def test_pages_references_and_sub_processes(read):
    inner = '<place id="i"/><place id="o"/><transition id="u"><name><value>u</value></name>'
    inner += '</transition><arc source="i" target="u"/><arc source="u" target="o"/>'
    assert language(read(pnml(after=f'<page id="t"><net>{inner}</net></page>'))) == {"u"}
    page = '<page id="h"><referencePlace id="r" ref="o"/><transition id="skip"/>'
    page += '<arc source="i" target="skip"/><arc source="skip" target="r"/></page>'
    assert language(read(pnml(after=page))) == {"", "pay"}


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "UTF-8"])
def test_the_declared_encoding_is_followed(read, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + pnml(PAY.replace("pay", "prüfen"))
    assert read(text.encode(encoding)).labels == ("prüfen",)


def test_ptml_loop_exits_and_shared_nodes(read):
    text = ptml('<xorLoop id="r"/>' + tasks("aab", "manualTask"), "ra", "rb", "ra")
    assert language(read(text)) == {"aa", "abaa"}


def arc(inside):
    return pnml(f'{PAY}<arc source="i" target="t">{inside}</arc>')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (pnml()[:-20], "line 2: not well-formed"),
        ("<log/>", "<log>, not a model"),
        ("<definitions/>", "not BPMN 2.0"),
        (arc("<arctype><text>inhibitor</text></arctype>"), "line 2: 'inhibitor' arcs"),
        (arc('<type value="reset"/>'), "'reset' arcs"),
        (arc("<inscription><text>1.5</text></inscription>"), "'1.5'"),
        (arc("<hlinscription/>"), "coloured"),
        (pnml(PAY + '<place id="c"><capacity><value>2</value></capacity></place>'), "capacities"),
        (pnml(PAY + '<arc source="i" target="o"/>'), "a place and a transition"),
        (pnml(PAY + '<place id="i"/>'), "used twice"),
        (ptml('<placeholder id="r"/>'), "<placeholder>"),
        (ptml('<xor id="r"/>', "rr"), "below itself"),
        (ptml(tasks("ra", "manualTask")), "not under the root"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_external_entities_are_never_loaded(read, tmp_path):
    (tmp_path / "note.txt").write_text("private")
    head = f'<!DOCTYPE pnml [<!ENTITY x SYSTEM "{(tmp_path / "note.txt").as_uri()}">]>'
    with pytest.raises(InputError, match="'x'") as error:
        read(head + pnml(PAY.replace("pay", "&x;")))
    assert "private" not in str(error.value)


def test_limits(read, monkeypatch):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doubling = [(f"n{n}".replace("n0", "r"), f"n{n + 1}") for n in range(40)] * 2
    operators = "".join(f'<and id="{id}"/>' for id, _ in doubling[:40])
    for text in (
        f'<!DOCTYPE pnml [<!ENTITY e0 "ha">{entities}]><pnml>&e9;</pnml>',
        pnml("<page>" * 300 + "</page>" * 300),
        ptml(operators + '<manualTask id="n40" name="a"/>', *doubling),
    ):
        with pytest.raises(LimitError):
            read(text)
    monkeypatch.setattr(xml, "MAX_MODEL_BYTES", 100)
    with pytest.raises(LimitError):
        read(pnml())


def mutate(root, rng):
    elements = list(root.iter())[1:]
    if not elements:
        return
    element, other = rng.choice(elements), rng.choice(elements)
    values = ["", "0", "-1", "true", "9" * 30, *other.attrib.values()]
    match rng.randrange(5):
        case 0:
            element.getparent().remove(element)
        case 1:
            other.append(etree.fromstring(etree.tostring(element, with_tail=False)))
        case 2:
            element.tag = other.tag
        case 3:
            element.text = rng.choice(values)
        case 4:
            element.set(rng.choice([*element.attrib, *other.attrib, "id"]), rng.choice(values))


FUZZ_SEEDS = [
    pnml(PAY + '<referencePlace id="r" ref="o"/>', final({"o": 1}, {"i": 1})),
    ptml('<xorLoop id="r"/><or id="o"/>' + tasks("abc", "manualTask"), "ro", "ra", "ob", "oc"),
    bpmn_text(
        '<startEvent id="s"/><inclusiveGateway id="o" default="o-a"/><inclusiveGateway id="j"/>'
        '<subProcess id="p"><standardLoopCharacteristics/><exclusiveGateway id="x"/>'
        '<endEvent id="bad"><errorEventDefinition/></endEvent>'
        f"{tasks('cd')}{flows('c x d', 'x bad')}</subProcess>"
        '<boundaryEvent id="on" attachedToRef="p"><errorEventDefinition/></boundaryEvent>'
        '<boundaryEvent id="also" attachedToRef="f" cancelActivity="false"/><endEvent id="e"/>'
        + tasks("abf")
        + flows("s o a j p f e", "o b j", "on e", "f ?e", "also e")
    ),
]


@pytest.mark.parametrize("text", FUZZ_SEEDS, ids=["pnml", "ptml", "bpmn"])
def test_damaged_files_give_a_model_or_one_of_our_errors(read, text):
    rng, outcomes = random.Random(0), set()
    for _ in range(600):
        root = etree.fromstring(text)
        for _ in range(rng.randint(1, 3)):
            mutate(root, rng)
        content = bytearray(etree.tostring(root))
        if rng.random() < 0.1:
            content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            read(content).to_net()
            outcomes.add("model")
        except CasecastError as error:
            outcomes.add(f"{len(str(error).splitlines())} line")
    assert outcomes == {"model", "1 line"}


@pytest.mark.parametrize(
    ("activity", "labels"), [("$invisible$", ()), (r"pay\n\n$invisible$", ()), ("pay", ("pay",))]
)
def test_silent_transitions_of_prom(read, activity, labels):
    tool = f'<toolspecific tool="ProM" version="6.4" activity="{activity}"/></transition>'
    assert read(pnml(PAY.replace("</transition>", tool))).labels == labels


@pytest.mark.parametrize(("invisible", "labels"), [("true", ()), ("false", ("pay",))])
def test_silent_transitions_of_stochastic_nets(read, invisible, labels):
    mark = f'<property key="invisible">{invisible}</property>'
    tool = f'<toolspecific tool="StochasticPetriNet">{mark}</toolspecific></transition>'
    assert read(pnml(PAY.replace("</transition>", tool))).labels == labels


def test_public_files_are_read_or_name_what_stops_them(data):
    constructs = "several pools|compensation|event sub-process|startQuantity|'reset' arcs"
    constructs += "|no (initial|final) marking|no places"
    languages = set()
    for path in [*data.glob("formats/*/*"), *data.glob("nets/*")]:
        if path.suffix in (".pnml", ".ptml", ".bpmn"):
            try:
                model = read_model(path)
            except InputError as error:
                assert re.search(constructs, str(error)), error
                continue
            # One model as ten tools export it. iGrafx's copy has other gateways.
            if "A.2.0" in path.name and "igrafx" not in path.name:
                languages.add(frozenset(language(model)))
    assert languages == {frozenset(f"Task 1Task {n}" for n in (2, 3, 4))}
