"""Random models, small model files, and languages by brute force."""

from functools import cache
from itertools import combinations
from operator import le

from hypothesis import strategies as st

from casecast.models.bpmn import Kind
from casecast.models.tree import TAU, Operator, leaf, node

AWKWARD_NAMES = [
    "<b>bold</b> & co",
    "&amp; &lt; &#65;",
    'say "yes", it\'s',
    "C:\\new\\N\\G\\",
    "{{x}} {% y %} |",
    "</script>",
    "אישור הזמנה",
    "<x>",
    "a  b",
]
names = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.just("\n"), min_size=1)


PORTABLE = [operator for operator in Operator if operator is not Operator.INTERLEAVING]


def trees(operators=PORTABLE, labels=st.sampled_from("abcd"), max_leaves=6):  # noqa: B008
    def grow(children):
        lists = st.lists(children, min_size=2, max_size=3)
        return st.builds(lambda op, below: node(op, *below), st.sampled_from(operators), lists)

    return st.recursive(st.just(TAU) | labels.map(leaf), grow, max_leaves=max_leaves)


def _language(start, moves, accepts, length):
    seen, pending = {(start, ())}, [(start, ())]
    while pending:
        state, trace = pending.pop()
        for label, after in moves(state):
            step = after, trace if label is None else (*trace, label)
            if len(step[1]) <= length and step not in seen:
                seen.add(step)
                pending.append(step)
    return {"".join(trace) for state, trace in seen if accepts(state)}


def language(model, length=4, tokens=3):
    """The model's traces of up to `length` activities, each joined into a string."""
    net = model.to_net()

    most = [max(tokens, start) for start in net.initial]

    @cache
    def moves(marking):
        fired = ((t.label, net.fire(marking, t)) for t in net.enabled(marking))
        return [move for move in fired if all(map(le, move[1], most))]

    return _language(net.initial, moves, net.final.__eq__, length)


def token_game(diagram, length=4):
    """The language by the rules of BPMN 2.0; None if it is unsafe or can get stuck."""
    flows = diagram.flows
    into = {n.id: {i for i, f in enumerate(flows) if f.target == n.id} for n in diagram.nodes}
    out = {n.id: {i for i, f in enumerate(flows) if f.source == n.id} for n in diagram.nodes}

    def ahead(flow, join):
        seen, pending = set(), [flow]
        while pending:
            if (flow := pending.pop()) not in seen:
                seen.add(flow)
                pending += out[flows[flow].target] if flows[flow].target != join else ()
        return seen & into[join]

    def firings(tokens):
        for n in diagram.nodes:
            if not (have := tokens & into[n.id]):
                continue
            takes, gives = [{flow} for flow in have], [out[n.id]]
            if n.kind is Kind.AND:
                takes = [have] if have == into[n.id] else []
            elif n.kind is Kind.XOR:
                gives = [{flow} for flow in out[n.id]]
            elif n.kind is Kind.OR:
                coming = (ahead(flow, n.id) for flow in tokens - have)
                takes = [] if any(c and not c & have for c in coming) else [have]
                sizes = range(1, len(out[n.id]) + 1)
                gives = [set(some) for size in sizes for some in combinations(out[n.id], size)]
            label = n.name if n.kind is Kind.TASK else None
            yield from ((label, tokens - take, give) for take in takes for give in gives)

    (start,) = (frozenset(out[n.id]) for n in diagram.nodes if n.kind is Kind.START)
    graph, pending = {}, [start]
    while pending:
        if (tokens := pending.pop()) not in graph:
            found = list(firings(tokens))
            if any(rest & given for _, rest, given in found):
                return None
            graph[tokens] = [(label, rest | given) for label, rest, given in found]
            pending += [after for _, after in graph[tokens]]
    ends = {frozenset()}
    while more := {s for s in graph.keys() - ends if any(after in ends for _, after in graph[s])}:
        ends |= more
    return _language(start, graph.get, lambda s: not s, length) if ends >= graph.keys() else None


def bpmn_text(body, outside=""):
    return (
        '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">\n'
        f'<process id="main">\n{body}\n</process>{outside}</definitions>'
    )


def tasks(letters, kind="task"):
    return "".join(f'<{kind} id="{letter}" name="{letter}"/>' for letter in letters)


def flows(*paths):
    """Sequence flows along paths such as "s a b e". A `?` before a node adds a condition."""
    text = ""
    for path in map(str.split, paths):
        for source, target in zip(path, path[1:], strict=False):  # noqa: RUF007
            condition = "<conditionExpression/>" if target[0] == "?" else ""
            source, target = source.lstrip("?"), target.lstrip("?")
            text += f'<sequenceFlow id="{source}-{target}" sourceRef="{source}"'
            text += f' targetRef="{target}">{condition}</sequenceFlow>\n'
    return text
