"""The labels that a block-structured net allows along its runs, for precision."""

import numpy as np

from casecast.conformance.blocks.arrays import (
    BLOCK,
    COLUMN,
    ENTRY,
    EXIT,
    LABEL,
    LEFT,
    MACHINE,
    NONE,
    RIGHT,
    ROW,
    SOURCE,
    TARGET,
    UNIT,
    BlockArrays,
)
from casecast.support.arrays import Ints
from casecast.support.jit import kernel
from casecast.support.structs import Struct

_OPEN, _STATE, _PATH = range(3)  # per machine: its block under way; its row of `labels`


class _Replay(Struct):
    transitions: Ints
    offsets: Ints
    nodes: Ints
    labels: Ints  # per place, then per machine; bit 0 says that silent moves reach the exit
    machines: Ints
    allowed: Ints


def count_allowed(net: BlockArrays, transitions: Ints, offsets: Ints, nodes: Ints) -> Ints:
    """Per node of a prefix tree, how many labels can come next in any run that passes it.

    `nodes` has the node of each visible prefix of each run. A silent transition counts as fired
    only once a visible one depends on it.
    """
    words, rows = len(net.labelled) // 64 + 1, len(net.places) + len(net.machines)
    data = b"".join(labels.to_bytes(8 * words, "little") for labels in _next_labels(net))
    labels = np.zeros((rows, words), np.int64)
    labels[: len(net.places)] = np.frombuffer(data, "<i8").reshape(-1, words)
    allowed = np.zeros((nodes.max() + 1, words), np.int64)
    machines = np.zeros((len(net.machines), 3), np.int64)
    _replay(net, _Replay(transitions, offsets, nodes, labels, machines, allowed))
    allowed[:, 0] &= ~1
    return np.bitwise_count(allowed.view(np.uint64)).sum(axis=1, dtype=np.int64)


def _next_labels(net: BlockArrays) -> list[int]:
    """Per place, the labels that can fire in its machine after silent moves alone."""
    machines, places = net.machines.tolist(), net.places.tolist()
    silent, found = (net.distance < UNIT).tolist(), [0] * len(places)
    edges_of: list[list[list[int]]] = [[] for _ in machines]
    for edge in net.edges.tolist():
        edges_of[edge[MACHINE]].append(edge)
    for machine, edges in zip(machines, edges_of, strict=True):
        enabled = {machine[EXIT]: 1}
        for edge in edges:
            labels = 0 if edge[LABEL] == NONE else 2 << edge[LABEL]
            if edge[LEFT] != NONE:
                labels = found[machines[edge[LEFT]][ENTRY]] | found[machines[edge[RIGHT]][ENTRY]]
                labels &= ~1
            enabled[edge[SOURCE]] = enabled.get(edge[SOURCE], 0) | labels
        for place in enabled:
            for other, labels in enabled.items():
                if silent[places[place][ROW] + places[other][COLUMN]]:
                    found[place] |= labels
    return found


@kernel
def _replay(net: BlockArrays, replay: _Replay) -> None:
    labels, machines, root, prefix = replay.labels, replay.machines, len(net.machines) - 1, 0
    words = len(net.labelled) // 64 + 1
    for run in range(len(replay.offsets) - 1):
        machines[root, _OPEN], machines[root, _STATE] = NONE, net.machines[root, ENTRY]
        for move in range(replay.offsets[run] - 1, replay.offsets[run + 1]):
            if move >= replay.offsets[run]:
                edge = replay.transitions[move]
                own = machine = net.edges[edge, MACHINE]
                machines[own, _OPEN], depth = NONE, 0
                if net.edges[edge, LABEL] == NONE:
                    continue
                while machine != root:
                    machines[depth, _PATH] = block = net.machines[machine, BLOCK]
                    machine, depth = net.edges[block, MACHINE], depth + 1
                # From the root down, a block that was not under way starts afresh.
                for level in range(depth):
                    block = machines[depth - 1 - level, _PATH]
                    if machines[net.edges[block, MACHINE], _OPEN] != block:
                        machines[net.edges[block, MACHINE], _OPEN] = block
                        for side in range(LEFT, RIGHT + 1):
                            branch = net.edges[block, side]
                            machines[branch, _OPEN] = NONE
                            machines[branch, _STATE] = net.machines[branch, ENTRY]
                machines[own, _STATE] = net.edges[edge, TARGET]
                for level in range(depth):
                    block = machines[level, _PATH]
                    machine, after = net.edges[block, MACHINE], net.edges[block, TARGET]
                    left = machines[net.edges[block, LEFT], _STATE]
                    right = machines[net.edges[block, RIGHT], _STATE]
                    row = machines[machine, _STATE] = len(net.places) + machine
                    joins = -(labels[left, 0] & labels[right, 0] & 1)
                    for word in range(words):
                        inside = (labels[left, word] | labels[right, word]) & (-1 if word else -2)
                        labels[row, word] = inside | labels[after, word] & joins
            for word in range(words):
                replay.allowed[replay.nodes[prefix], word] |= labels[machines[root, _STATE], word]
            prefix += 1
