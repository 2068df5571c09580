"""`casecast labels parse`."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from casecast.cli.labels.reading import one_line, report_problems
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note, print_json, print_table
from casecast.cli.parameters import Config, LabelLanguage, TaggerName
from casecast.errors import UsageError
from casecast.labels.lint.settings import find_settings
from casecast.labels.parsed import ParsedLabel
from casecast.labels.parsing import parse_labels
from casecast.labels.sources.collection import SUFFIXES, read_collection


def parse(
    *labels: str,
    tagger: TaggerName = "default",
    language: LabelLanguage = None,
    config: Config = None,
    no_context: bool = False,
    json: bool = False,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Find the style, action, business object and addition of labels.

    Args:
        labels: Labels, models, logs, .txt files with one label a line, or folders.
        no_context: Read each label alone, not with the others of its model or of the command line.
        json: Print a JSON object for each label, with its words.
    """
    if not labels:
        raise UsageError('Give a label, such as "Create invoice", a file or a folder.')
    texts, places = list[str](), list[dict[str, object]]()
    problems, skipped = [], []
    for argument in labels:
        if not _is_path(argument, tagger):
            texts.append(argument)
            places.append({})
            continue
        collection = read_collection(argument, partial(reading.read, named=True), reading.encoding)
        problems += collection.problems
        skipped += collection.skipped
        if collection.documents and not any(found.activities for found in collection.documents):
            note(f"{argument} has no named activities.")
        for document in collection.documents:
            for node in document.activities:
                file = str(document.path)
                texts.append(node.label)
                places.append({"file": file, "line": node.line, "model": node.model, "id": node.id})
    groups = [(place.get("file"), place.get("model")) for place in places]
    results = parse_labels(
        texts,
        tagger=tagger,
        groups=groups,
        context=not no_context,
        language=language,
        settings=find_settings(config),
    )
    if json:
        for parsed, place in zip(results, places, strict=True):
            print_json(parsed.to_dict() | place)
    elif results:
        _print(results)
    return report_problems(problems, skipped)


def _print(results: Sequence[ParsedLabel]) -> None:
    columns = {
        "label": [one_line(parsed.label) for parsed in results],
        "style": [parsed.style for parsed in results],
        "action": [", ".join(parsed.actions) for parsed in results],
        "object": [", ".join(parsed.objects) for parsed in results],
        "addition": [parsed.addition or "" for parsed in results],
    }
    for name in ("actor", "modifier"):
        if any(cells := [getattr(parsed, name) or "" for parsed in results]):
            columns[name] = cells
    columns["confidence"] = [f"{parsed.confidence:.2f}" for parsed in results]
    rows = zip(*columns.values(), strict=True)
    print_table(list(columns), rows, align="<" * (len(columns) - 1) + ">")


def _is_path(argument: str, tagger: str) -> bool:
    """What exists is a path. So is a missing file, which must not pass for a label."""
    if argument and os.path.lexists(argument):
        return True
    if "." not in argument and "/" not in argument:
        return False
    name = Path(argument).name.lower()
    is_sentence = " " in name and name == argument.lower() and name.endswith((".xml", ".json"))
    is_folder = argument.startswith(("./", "../")) or (" " not in name and argument.endswith("/"))
    if is_folder or is_sentence or not name.endswith(SUFFIXES):
        return is_folder
    has_words = " " in name and name == argument.lower()
    if has_words and parse_labels([argument], tagger=tagger)[0].style == "VO":
        # "Upload report.csv" could be either, so say which was taken.
        note(f"No file is called {one_line(argument)}; read it as a label.")
        return False
    return True
