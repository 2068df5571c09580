import io
from contextlib import suppress
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs.samples import attribute, content, event, xes

from casecast.errors import InputError
from casecast.formats.events import tags, wellformed
from casecast.formats.logs import read_log

PIECES = ["a", "é", "😀", ">", "/>", "!", "?", " value=", "\n", "\t", "\r\n", "&amp;", "&lt;"]
PIECES += ["&#10;", "&#x22;", "&apos;", "&own;", "]]>", "--"]
NOISE = ["", " \n", "<!-- <event> ' \" -->", "<![CDATA[<trace> <!-- ]]>", "<?x <event/> ?>", '"/>']


@st.composite
def documents(draw):
    prefix = draw(st.sampled_from(["", "x:"]))

    def pair(name, value):
        quote, other = draw(st.permutations("\"'"))
        value += other if name != "key" and draw(st.booleans()) else ""
        space, equals = draw(st.sampled_from(" \n")), draw(st.sampled_from(["=", " = "]))
        return f"{space}{name}{equals}{quote}{value}{quote}"

    def element(name, inside, pairs=""):
        noise = draw(st.sampled_from(NOISE))
        if not inside and draw(st.booleans()):
            return f"<{prefix}{name}{pairs}/>{noise}"
        return f"<{prefix}{name}{pairs}>{noise}{inside}</{prefix}{name} >"

    def one_event():
        value = "a" + "".join(draw(st.lists(st.sampled_from(PIECES), max_size=3)))
        pairs = [pair("key", "concept:name"), pair("value", value), pair("x:key", "no")]
        return element("event", element("string", "", "".join(draw(st.permutations(pairs)))))

    lengths = draw(st.lists(st.integers(0, 3), max_size=3))
    traces = "".join(element("trace", "".join(one_event() for _ in range(n))) for n in lengths)
    prolog = '<?xml version="1.0"?><!-- é --><!DOCTYPE log [<!ENTITY own "R &amp; D >">]>'
    if "&own;" not in traces:
        prolog = "<!-- é -->"
    return prolog + f'<{prefix}log xmlns:x="urn:x">{traces}</{prefix}log><!-- <trace> -->'


@given(documents(), st.sampled_from([7, 64, 2**20]))
def test_any_legal_xml_reads_as_a_full_parser_reads_it(tmp_path_factory, document, block):
    path = tmp_path_factory.getbasetemp() / "any.xes"
    path.write_bytes(document.encode())
    root = ElementTree.parse(path).getroot()
    expected = [tuple(event[0].get("value") for event in trace) for trace in root]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wellformed, "_BLOCK", block * 8)
        if "DOCTYPE" not in document:
            patch.setattr(tags, "Checker", None)  # a second reading would hide a needless doubt
        assert list(read_log(path).traces()) == expected


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16", "utf-8", "GBK"])
def test_the_declared_encoding_is_followed(read, encoding):
    text = f"<?xml version='1.0' encoding='{encoding}'?>" + xes(event("prüfen"))
    assert read(text.encode(encoding)).activities == ("prüfen",)
    assert read(text.encode(encoding), encoding="cp850").activities == ("prüfen",)


def test_a_file_cut_anywhere_is_an_error(read):
    text = xes(event("é") + "<!-- c -->").encode()
    for end in range(5, len(text)):
        with pytest.raises(InputError, match="truncated"):
            read(text[:end])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xes(event("a") + "\n\n<event/>"), "line 3: the event has no activity"),
        (xes("\n" + event("a", time="noon")), "line 2: .*unreadable time, 'noon'"),
        (xes(event("R & D")), "line 1: not well-formed"),
        (xes("<event>"), "mismatched tag"),
        (xes(head=event("a")), "outside a trace"),
        (xes(head="<object-types/><events/>"), "object-centric"),
        ("<pnml/>", "no XES log"),
        (xes(event("é")).encode("latin-1"), "`encoding`"),
        ("<?xml version='1.0' encoding='klingon'?><log/>", "unknown encoding"),
        ('<!DOCTYPE log [<!ENTITY e SYSTEM "other.txt">]><log>&e;</log>', "never loaded"),
        ('<!DOCTYPE log SYSTEM "other.dtd"><log/>', "never loaded"),
        ('<!DOCTYPE log [<!ENTITY e "&#60;trace/>">]><log>&e;</log>', "more than plain text"),
    ],
)
def test_a_defect_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_globals_and_log_attributes_are_not_events(read):
    default = attribute("time:timestamp", "1970-01-01T00:00:00Z", "date")
    head = f'<global scope="event">{default}</global>{attribute("concept:name", "log")}'
    log = read(xes(event("a"), head=head))
    assert (list(log.traces()), log.times, log.event_attributes.width) == ([("a",)], None, 0)


def test_nested_list_and_mixed_attributes(read):
    inner = f'<string key="owner" value="Ann">{attribute("concept:name", "inner")}</string>'
    items = f'<list key="items"><values>{attribute("n", "x")}{attribute("n", "y")}</values></list>'
    first = event("a", more=inner + items + attribute("size", 1, "int") + attribute("m", 1, "int"))
    second = event("b", more=attribute("size", 2.5, "float") + attribute("m", "many"))
    found = content(read(xes(first + second + attribute("paid", 1, "boolean"))))
    assert found["traces"] == [("a", "b")]
    assert found["case attributes"] == {"paid": [True]}
    assert found["events"] == {
        "owner": ["Ann", None],
        "owner/concept:name": ["inner", None],
        "items/n": ["x; y", None],
        "size": [1.0, 2.5],
        "m": ["1", "many"],
    }


def test_every_trace_is_a_case_of_its_own(read):
    name = attribute("concept:name", "3")
    log = read(xes(name + event("a"), name + event("b"), ""))
    assert list(log.traces()) == [("a",), ("b",), ()]
    assert log.case_ids.to_list() == ["3", "3 (2)", "3 (3)"]


def test_an_event_without_a_time_stays_behind_its_predecessor(read):
    trace = event("b", time="2024-01-02") + event("c") + event("a", time="2024-01-01")
    assert list(read(xes(trace)).traces()) == [("a", "b", "c")]


def test_a_classifier_or_attribute_can_name_the_activity(read):
    head = """<classifier name="Both" keys="concept:name 'done by'"/>"""
    text = xes(event("a", more=attribute("done by", "Ann")), head=head)
    assert read(text).activities == ("a",)
    assert read(text, activity="both").activities == ("a+Ann",)
    assert read(text, activity="done by").activities == ("Ann",)


PAIRED = event("a", "START") + event("a", "Complete") + event("b") + event("c", "complete")
STATUSES = event("a", "Queued") + event("b", "Completed")


@pytest.mark.parametrize(
    ("trace", "mode", "expected"),
    [
        (PAIRED, "auto", "a b c"),
        (PAIRED, "all", "a a b c"),
        (PAIRED, "combine", "a+START a+Complete b c+Complete"),
        (STATUSES, "auto", "a b"),
        (STATUSES, "complete", "b"),
    ],
)
def test_lifecycle(read, trace, mode, expected):
    assert " ".join(next(read(xes(trace), lifecycle=mode).traces())) == expected


DAMAGE = [*"\"'<>&\x01", "&e;", "&#1;", "]]>", "<!--", "<a>", "</event>", ' key="k"']


def damaged(text, start=0):
    for place, damage in product(range(start, len(text) + 1), DAMAGE):
        yield text[:place] + damage + text[place:]


def passes(check, text):
    with suppress(*tags._DOUBTS):
        check(text)
        return True
    return False


def by_expat(text):
    list(wellformed.Checker("x").blocks(io.StringIO(text)))


@pytest.mark.parametrize("prefix", ["", "unknown:"])
def test_libxml2_passes_nothing_that_expat_refuses(prefix):
    def by_libxml2(text):
        checker = wellformed.QuickChecker("x")
        checker.feed(text.encode())
        checker.close()

    whole = xes(event("a", more=f'<{prefix}list key="l"></{prefix}list>'))
    for text in damaged(whole, whole.index("<trace")):
        expected, found = passes(by_expat, text), passes(by_libxml2, text)
        assert found <= expected if prefix else found == expected, text


def test_proving_a_repeated_tag_once_hides_no_damage(monkeypatch):
    def quickly(text):
        tags._elements(io.BytesIO(text.encode()), "utf-8", wellformed.QuickChecker("x"))

    monkeypatch.setattr(wellformed, "_PROLOG", len(root := '<log key="k" value="v"/>'))
    monkeypatch.setattr(tags, "map_ahead", map)  # new threads would take most of the time
    tag, start = '<id key="" value=""/>', f"<log{' ' * len(root[5:])}>"
    inside = [f"{start}<a>{tag}{odd}{tag}{odd}</a></log>" for odd in damaged(tag)]
    outside = [root * 2, f"{start}{tag}</log>{tag}", f"{start}{tag}{tag}"]
    assert passes(quickly, f"{start}{tag * 3}</log>")
    for text in inside + outside:
        assert passes(quickly, text) == passes(by_expat, text), text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_events_line_counts_those_of_comments_and_values(read, monkeypatch, end):
    before = "<!-- <event>\n\n -->\n" + event("a\nb") + "<![CDATA[\n]]>\n"
    text = "<?xml version='1.0'?>\n<!--\n-->" + xes(before * 3 + "<event\n/>" + event("c"))
    line = text[: text.index("<event\n")].count("\n") + 1
    for block in (7, 40, 1000):
        monkeypatch.setattr(wellformed, "_BLOCK", block)
        with pytest.raises(InputError, match=f"line {line}: the event has no activity"):
            read(text.replace("\n", end))


def test_stray_quotes_in_many_events_are_named_by_their_first_line(read):
    with pytest.raises(InputError, match="line 2: not well-formed"):
        read(xes(("\n" + event('5" disk')) * 300))
