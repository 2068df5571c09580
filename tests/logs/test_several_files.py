"""A folder, a zip archive or a pattern as one log."""

import gzip
import zipfile

import pytest
from logs.samples import attribute, content, event, xes

import casecast as cc
from casecast.errors import InputError, LimitError
from casecast.support import limits

HEADER = "case,activity,timestamp\n"
MAY, JUNE = HEADER + "1,order,2024-05-30\n", HEADER + "1,pay,2024-06-02\n"


@pytest.fixture(params=["folder", "zip", "pattern"])
def bundle(request, tmp_path):
    """Write files, and give the path that stands for them all."""

    def write(files):
        files = {
            name: data.encode() if isinstance(data, str) else data for name, data in files.items()
        }
        if request.param == "zip":
            with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for name, data in files.items():
                    archive.writestr(name, data)
            return tmp_path / "logs.zip"
        for name, data in files.items():
            (tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "logs" / name).write_bytes(data)
        return tmp_path / ("logs" if request.param == "folder" else "logs/**/*")

    return write


def test_what_lies_beside_the_exports_makes_no_difference(bundle):
    beside = ("README.txt", "__MACOSX/._may.csv", "~$june.xlsx", ".DS_Store", "notes.pdf")
    files = {"may.csv": MAY, "q2/june.csv.gz": gzip.compress(JUNE.encode()), "july.csv": HEADER}
    log = cc.read_log(bundle(files | dict.fromkeys(beside, b"\0\1")))
    assert list(log.traces()) == [("order", "pay")]
    assert "Skipped files that are not named like logs: 'notes.pdf'." in log.notes


def test_one_file_is_read_as_it_would_be_alone(bundle):
    assert list(cc.read_log(bundle({"export.txt": MAY, "readme.txt": "Hi"})).traces()) == [
        ("order",)
    ]


def test_a_row_counts_as_often_as_one_file_has_it(bundle):
    twice = MAY + "1,order,2024-05-30\n"
    path = bundle({"a.csv": MAY, "b.csv": twice, "c.csv": twice + "1,pay,2024-06-02\n"})
    assert list(cc.read_log(path).traces()) == [("order", "order", "pay")]
    assert list(cc.read_log(path, drop_duplicates=True).traces()) == [("order", "pay")]


def test_rows_are_compared_by_meaning_and_on_the_columns_of_all_files(bundle):
    files = {
        "a.csv": "Case ID,Activity,Time,cost\n1,order,2024-05-30 09:00,1200.50\n"
        "1,pay,2024-05-31,3\n",
        "b.csv": "cost;case_id;timestamp;activity;team\n1.200,5;1;30.05.2024 09:00:00;order;x\n"
        "5.200;1;31.05.2024;pay;y\n",
    }
    log = cc.read_log(bundle(files))
    assert content(log)["events"] == {"cost": [1200.5, 3, 5200], "team": ["x", None, "y"]}
    assert any("but differ in 'cost'" in note for note in log.notes)


def test_a_later_export_ends_a_step_under_way(bundle):
    header = "case,activity,start time,end time\n1,a,2024-05-01 08:00,2024-05-01 09:00\n"
    files = {"1.csv": header + "1,b,2024-05-02 08:00,\n"}
    log = cc.read_log(bundle(files | {"2.csv": header + "1,b,2024-05-02 08:00,2024-05-03 08:00\n"}))
    assert list(log.traces()) == [("a", "b")]


def test_one_file_settles_day_and_month_only_for_files_that_write_dates_alike(bundle):
    files = {"a.csv": HEADER + "1,a,13/01/2024\n", "b.csv": HEADER + "1,b,01/02/2024\n"}
    assert list(cc.read_log(bundle(files)).traces()) == [("a", "b")]
    with pytest.raises(InputError, match="`timestamp_format`"):
        cc.read_log(bundle(files | {"b.csv": HEADER + "1,b,01.02.2024\n"}))


def test_xes_traces_join_by_name_and_those_without_one_stay_apart(bundle):
    one, empty = attribute("concept:name", "1"), attribute("concept:name", "2")
    files = {
        "a.xes": xes(
            one + attribute("size", 3, "int") + event("order", time="2024-05-30"), event("x")
        ),
        "b.xes": xes(empty, event("y")),
        "c.csv": JUNE,
    }
    log = cc.read_log(bundle(files))
    assert sorted(log.traces()) == [(), ("order", "pay"), ("x",), ("y",)]
    assert log.case_attributes["size"].to_list() == [3, None, None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JUNE + "1,ship,soon\n", r"line 3 of june\.csv: the event has an unreadable time"),
        ("old,new\na,b\n", r"logs(\.zip)?/june\.csv has no case column"),
    ],
)
def test_an_error_names_the_file(bundle, text, message):
    with pytest.raises(InputError, match=message):
        cc.read_log(bundle({"may.csv": MAY, "june.csv": text}))


@pytest.mark.parametrize(
    ("name", "limit"), [("MAX_FILE_BYTES", 1500), ("MAX_EVENTS", 70), ("MAX_FILES", 1)]
)
def test_limits_hold_for_the_unpacked_total(bundle, monkeypatch, name, limit):
    packed = gzip.compress((HEADER + "1,order,2024-05-30\n" * 50).encode())
    monkeypatch.setattr(limits, name, limit)
    assert len(cc.read_log(bundle({"a.csv.gz": packed}))) == 1
    with pytest.raises(LimitError):
        cc.read_log(bundle({"a.csv.gz": packed, "b.csv.gz": packed}))


def test_no_log_among_the_files(bundle):
    with pytest.raises(InputError, match=r"holds no CSV|matches no file"):
        cc.read_log(bundle({"README.md": "Hi"}))


def test_a_member_stays_inside_its_archive_and_a_cut_archive_is_refused(tmp_path):
    path = tmp_path / "logs.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(str(tmp_path / "may.csv"), MAY)
        archive.writestr("../june.csv", JUNE)
    assert list(cc.read_log(path).traces()) == [("order", "pay")]
    assert list(tmp_path.iterdir()) == [path]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="Cannot unpack"):
        cc.read_log(path)


@pytest.mark.parametrize("source", ["", "*.csv"])
@pytest.mark.parametrize("output", ["may.csv", "all.csv"])
def test_no_output_replaces_or_joins_the_inputs(cli, tmp_path, source, output):
    (tmp_path / "may.csv").write_text(MAY)
    status, _, said = cli("convert", tmp_path / source, "-o", tmp_path / output)
    assert (status, "part of the input" in said) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == [MAY]


def test_the_newest_export_has_a_cases_current_state(tmp_path):
    header = "case,activity,timestamp,status\n"
    rows = "1,Open,2024-01-01,{0}\n1,Check,2024-01-02,{0}\n"
    (tmp_path / "jan.csv").write_text(header + rows.format("open"))
    (tmp_path / "feb.csv").write_text(header + rows.format("void") + "2,Open,2024-02-01,open\n")
    log = cc.read_log(tmp_path)
    assert list(log.traces()) == [("Open", "Check"), ("Open",)]
    assert log.event_attributes["status"].to_list() == ["void", "void", "open"]


@pytest.mark.parametrize("none", ["", "1970-01-01", "2099-12-31", "4712-12-31"])
def test_the_newest_wide_export_has_a_cases_row(tmp_path, none):
    header = "case,status,Open,Close,Updated\n"
    (tmp_path / "jan.csv").write_text(f"{header}1,open,2024-01-01,{none},2024-01-01\n")
    (tmp_path / "feb.csv").write_text(
        f"{header}1,void,2024-01-01,{none},2024-02-03\n2,done,2024-02-01,2024-02-02,2024-02-03\n"
    )
    log = cc.read_log(tmp_path, wide=True)
    assert list(log.traces()) == [("Open",), ("Open", "Close")]
    assert log.case_attributes["status"].to_list() == ["void", "done"]
