"""Small logs, and a log's whole content as plain values."""

CSV = """case,activity,timestamp,cost
A,pay,2024-03-14T10:00:00,1234.5
B,order,2024-03-01T09:30:00,
A,order,2024-03-02T08:00:00,7
"""


def xes(*traces, head=""):
    return f"<log>{head}{''.join(f'<trace>{trace}</trace>' for trace in traces)}</log>"


def attribute(key, value, kind="string"):
    return f'<{kind} key="{key}" value="{value}"/>'


def event(name, stage=None, time=None, more=""):
    more += attribute("lifecycle:transition", stage) if stage else ""
    more += attribute("time:timestamp", time, "date") if time else ""
    return f"<event>{attribute('concept:name', name)}{more}</event>"


def content(log):
    def filled(frame):
        return {column.name: column.to_list() for column in frame if column.count()}

    return {
        "cases": log.case_ids.to_list(),
        "traces": list(log.traces()),
        "times": None if log.times is None else log.times.tolist(),
        "offsets": None if log.utc_offsets is None else log.utc_offsets.tolist(),
        "events": filled(log.event_attributes),
        "case attributes": filled(log.case_attributes),
    }
