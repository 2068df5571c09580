"""Small models with labels, in each format."""

import json

NAMESPACE = "http://www.omg.org/spec/BPMN/20100524/MODEL"


def bpmn(*elements, encoding="UTF-8"):
    """The first element is on line 4."""
    head = [
        f'<?xml version="1.0" encoding="{encoding}"?>',
        f'<definitions xmlns="{NAMESPACE}" id="d" targetNamespace="urn:orders">',
        '<process id="p" name="Orders">',
    ]
    return "\n".join([*head, *elements, "</process>", "</definitions>", ""])


def tasks(*labels):
    return [f'<task id="t{n}" name="{label}"/>' for n, label in enumerate(labels, 1)]


def epml(**models):
    chains = (
        f'<epc epcId="{number}" name="{name}">\n'
        + "".join(
            f'<function id="{id}"><name>{label}</name></function>\n'
            for id, label in enumerate(labels, 1)
        )
        + "</epc>\n"
        for number, (name, labels) in enumerate(models.items())
    )
    return f'<epml:epml xmlns:epml="http://www.epml.de">\n{"".join(chains)}</epml:epml>'


def pnml(*labels):
    transitions = (
        f'<transition id="t{n}"><name><text>{label}</text></name></transition>\n'
        for n, label in enumerate(labels, 1)
    )
    return f'<pnml><net id="n"><page id="g">\n{"".join(transitions)}</page></net></pnml>'


def shape(id, stencil, name="", to=(), inside=()):
    return {
        "resourceId": id,
        "properties": {"documentation": '{"name": "Creation of note"}', "name": name},
        "stencil": {"id": stencil},
        "childShapes": list(inside),
        "outgoing": [{"resourceId": target} for target in to],
    }


def signavio(*shapes, indent=None):
    return json.dumps(shape("canvas", "BPMNDiagram", "Orders", inside=shapes), indent=indent)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
