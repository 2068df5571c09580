"""The options of every command that reads a log."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from casecast.cli.output import note
from casecast.support.files import StrPath

if TYPE_CHECKING:
    from collections.abc import Callable

    from casecast.eventlog.log import EventLog

_FILTER = Parameter(group="Keeping some cases")


@Parameter(name="*", group="Reading the log")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a log.

    Args:
        case: The column, or XES trace attribute, that names the case; `A+B` joins columns.
        activity: The column, XES attribute or XES classifier that names the activity; `A+B` joins
            columns. With --wide, the date columns that are steps.
        timestamp: The column or XES attribute with the event's time; `Day+Hour` joins two columns,
            and `none` keeps the file's order.
        order: The column that orders events with the same time. By default they keep the file's
            order, or its reverse if it runs newest first; `none` and `reverse` settle that.
        wide: The table has a row per case and a date column per step.
        timestamp_format: day-first, month-first, year-first, excel, epoch-s, epoch-ms, epoch-us,
            epoch-ns, or a pattern such as '%d/%m/%Y %H:%M'.
        separator: The character between a table's cells, or `tab`.
        encoding: A table's text encoding, if it is not UTF-8; for example cp1252 or utf-16.
        lifecycle: Which events to keep. `auto`, the default, keeps only complete events if the log
            pairs them with start events; `combine` keeps all and adds the lifecycle value to the
            activity's name.
        sheet: The worksheet of an Excel file.
        drop_bad_rows: Leave out, and count, events with no case, no activity or a bad time.
        drop_duplicates: Leave out, and count, rows that repeat another in every column.
        map: A CSV file that renames or merges activities; `labels merge` proposes one.
        group_by: Name each activity after its business object, or its action, for a coarser log.
        where: Keep cases with an event that meets this SQL condition, such as "amount > 5000 AND
            region = 'north'".
        from_: Keep cases that start on this day or later.
        to: Keep cases that start on this day or earlier.
        with_: Keep cases that have one of these activities; commas between the names.
        without: Keep cases that have none of these activities.
    """

    case: str | None = None
    activity: str | None = None
    timestamp: str | None = None
    order: str | None = None
    wide: Annotated[bool | None, Parameter(negative="--no-wide")] = None
    timestamp_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    lifecycle: Literal["auto", "complete", "all", "combine"] | None = None
    sheet: str | None = None
    drop_bad_rows: Annotated[bool | None, Parameter(negative="--no-drop-bad-rows")] = None
    drop_duplicates: Annotated[bool | None, Parameter(negative="--no-drop-duplicates")] = None
    map: Path | None = None
    group_by: Literal["object", "action"] | None = None
    where: Annotated[str | None, _FILTER] = None
    from_: Annotated[str | None, _FILTER] = None
    to: Annotated[str | None, _FILTER] = None
    with_: Annotated[list[str] | None, _FILTER] = None
    without: Annotated[list[str] | None, _FILTER] = None

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that are read besides the log, which no output may replace."""
        return () if self.map is None else (self.map,)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def read(
        self,
        path: StrPath,
        *,
        named: bool = False,
        attributes: bool = True,
        reader: "Callable[..., EventLog] | None" = None,
    ) -> "EventLog":
        """Read the log, and print its notes to standard error, if `named` after its path.

        A command that reads no `attributes` is spared them, unless a filter needs them.
        """
        # Imported here so that a command's --help does not wait for Polars.
        from casecast.eventlog.filters import FILTERS, CaseFilter
        from casecast.formats.logs import read_log, read_without_attributes
        from casecast.formats.mappings import read_mapping
        from casecast.formats.renaming import map_activities

        chosen = CaseFilter.of(self.given)
        options = {k: v for k, v in self.given.items() if k not in ("map", "group_by", *FILTERS)}
        mapping = None if self.map is None else read_mapping(self.map)
        usual = read_log if attributes or self.where is not None else read_without_attributes
        log = (reader or usual)(path, **options)
        if mapping is not None:
            log = map_activities(log, mapping)
        if self.group_by:
            from casecast.labels.merging.grouping import group_activities  # loads the tagger

            log = group_activities(log, by=self.group_by)
        log = chosen.apply(log)  # by the names that the results show
        for text in log.notes:
            note(f"{path}: {text}" if named else text)
        return log


DEFAULT_READING = ReadOptions()
