"""Public files, against the standard library's readers and the publishers' counts."""

import csv
import gzip
from datetime import datetime
from xml.etree import ElementTree

import pytest

from casecast.errors import InputError
from casecast.formats.logs import read_log, write_log

DEFECTS = {
    "apromore-no-concept-name.xes": "has a concept:name",
    "ieee-composite-list.xes": "has a concept:name",
    "opyenxes-random.xes": "has a concept:name",
    "xes20-list-container.xes": "has a concept:name",
    "ambiguous-dates.csv": "line 7: .*2019-19-12",
    "empty-case-id.csv": "line 2: the event has no case",
    "hebrew-legacy-encoding.csv": "`encoding`",
    "short-row.csv": "line 3: the event has no time",
    "unparseable-timestamp.csv": "line 5: .*not a timestamp",
}
# The separator, and the case, activity and time columns.
TABLES = {
    "no-timestamps.csv": (",", "case_id", "activity", None),
    "roadtraffic100.csv": (",", "case:concept:name", "concept:name", "time:timestamp"),
    "running-example-semicolon.csv": (";", "case_id", "activity", "timestamp"),
    "semicolon.csv": (";", "case id", "activity", "completion time"),
    "start-end-iso.csv": (",", "case id", "activity", "completion time"),
    "textbook-odd-date.csv": (";", "Case ID", "Activity", "dd-MM-yyyy:HH.mm"),
    "two-separators.csv": (",", "case_id", "activity", None),
}


def xes_cases(path):
    def value(event, key):
        return next((child.get("value") for child in event if child.get("key") == key), None)

    def children(element, name):
        return [child for child in element if child.tag.rpartition("}")[2] == name]

    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for trace in children(ElementTree.fromstring(text), "trace"):
        events = children(trace, "event")
        yield [(value(event, "time:timestamp"), value(event, "concept:name")) for event in events]


def csv_cases(path):
    separator, case, activity, time = TABLES[path.name]
    cases = {}
    for row in csv.DictReader(path.read_text().splitlines(), delimiter=separator):
        cases.setdefault(row[case], []).append((row.get(time), row[activity]))
    return cases.values()


def instant(text):
    odd = text[2] == "-"
    return datetime.strptime(text, "%d-%m-%Y:%H.%M") if odd else datetime.fromisoformat(text)


def trace(events):
    if all(time for time, _ in events):
        events = sorted(events, key=lambda event: instant(event[0]))
    return tuple(activity for _, activity in events)


@pytest.mark.parametrize(("folder", "cases"), [("xes", xes_cases), ("csv", csv_cases)])
def test_every_file_loads_rightly_or_has_its_defect_named(data, folder, cases):
    for path in sorted((data / "formats" / folder).iterdir()):
        if path.name in DEFECTS:
            with pytest.raises(InputError, match=DEFECTS[path.name]):
                read_log(path)
        else:
            traces = list(read_log(path, lifecycle="all").traces())
            assert traces == list(map(trace, cases(path))), path.name


def test_the_remedies_work(data):
    folder = data / "formats" / "csv"
    hebrew = folder / "hebrew-legacy-encoding.csv"
    case, activity, *_ = hebrew.read_text("cp1255").split(",")
    log = read_log(hebrew, encoding="cp1255", case=case, activity=activity)
    assert (log.lengths.tolist(), "day-first" in str(log.notes)) == ([4, 1], True)
    pattern = "%Y-%d-%mT%H:%M:%S.%f"
    assert len(read_log(folder / "ambiguous-dates.csv", timestamp_format=pattern).codes) == 13


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("bpic2012.xes.gz", (13_087, 164_506, 23, 4_336)),
        ("bpic2013_closed.xes.gz", (1_487, 6_660, 4, 183)),
        ("hospital_billing.csv.gz", (100_000, 451_359, 18, 1_020)),
        ("sepsis.xes.gz", (1_050, 15_214, 16, 846)),
    ],
)
def test_published_counts(data, name, counts):
    log = read_log(data / "logs" / name)
    assert (len(log), len(log.codes), len(log.activities), len(log.variants.counts)) == counts


def test_another_tool_reads_our_xes(data, tmp_path):
    r4pm = pytest.importorskip("r4pm")
    original = data / "formats" / "xes" / "roadtraffic100.xes"
    write_log(read_log(original), tmp_path / "log.xes")
    ours, theirs = (r4pm.df.import_xes(str(path))[0] for path in (tmp_path / "log.xes", original))
    columns = ["case:concept:name", "concept:name", "time:timestamp", "amount", "org:resource"]
    assert ours.select(columns).equals(theirs.select(columns))
