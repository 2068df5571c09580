"""Random trees and logs, and their languages and soundness by brute force."""

from itertools import product

from casecast.eventlog.log import EventLog
from casecast.models.tree import TAU, Operator, leaf, node

BASIC = (Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL, Operator.LOOP)


def random_tree(random, labels, operators=BASIC):
    """A binary tree with these leaves; None stands for τ."""
    if len(labels) == 1:
        return TAU if labels[0] is None else leaf(labels[0])
    middle = random.randrange(1, len(labels))
    parts = (random_tree(random, part, operators) for part in (labels[:middle], labels[middle:]))
    return node(random.choice(operators), *parts)


def language(tree, longest):
    """All traces of at most `longest` one-letter activities."""

    def chain(lefts, rights):
        return {a + b for a, b in product(lefts, rights) if len(a + b) <= longest}

    def shuffle(lefts, rights):
        pairs = ((a, b) for a, b in product(lefts, rights) if len(a + b) <= longest)
        return {trace for a, b in pairs for trace in _shuffles(a, b)}

    def combine(part, children):
        traces = {""}
        match part.operator:
            case None:
                return {part.label or ""}
            case Operator.CHOICE:
                return set().union(*children)
            case Operator.SEQUENCE | Operator.PARALLEL:
                for child in children:
                    traces = (chain if part.operator is Operator.SEQUENCE else shuffle)(
                        traces, child
                    )
            case Operator.OR:
                traces = set()
                for child in children:
                    traces |= child | shuffle(traces, child)
            case Operator.LOOP:
                again = chain(set().union(*children[1:]), children[0])
                traces = fresh = set(children[0])
                while fresh := chain(fresh, again) - traces:
                    traces = traces | fresh
        return traces

    return tree.fold(combine)


def _shuffles(a, b):
    if not a or not b:
        return {a + b}
    return {a[0] + rest for rest in _shuffles(a[1:], b)} | {
        b[0] + rest for rest in _shuffles(a, b[1:])
    }


def random_log(random, activities="abcdef", longest=7):
    """A few traces with no structure at all."""
    alphabet = activities[: random.randint(1, len(activities))]
    traces = [
        random.choices(alphabet, k=random.randint(0, longest)) for _ in range(random.randint(1, 8))
    ]
    return log_of(*((trace, random.choice((1, 1, 2, 20))) for trace in traces))


def flaw(model, tokens=3):
    """None if the net is sound. More than `tokens` on a place counts as a flaw."""
    net = model.to_net()
    sources, pending, fired = {net.initial: []}, [net.initial], set()
    while pending:
        marking = pending.pop()
        if max(marking) > tokens:
            return "tokens pile up"
        for transition in net.enabled(marking):
            fired.add(transition.id)
            after = net.fire(marking, transition)
            if after not in sources:
                pending.append(after)
            sources.setdefault(after, []).append(marking)
    if net.final not in sources:
        return "never finishes"
    finishing, pending = {net.final}, [net.final]
    while pending:
        fresh = set(sources[pending.pop()]) - finishing
        finishing |= fresh
        pending += fresh
    if len(finishing) < len(sources):
        return "can get stuck"
    return "dead transition" if len(fired) < len(net.transitions) else None


def log_of(*counted):
    return EventLog.from_traces(trace for trace, count in counted for _ in range(count))
