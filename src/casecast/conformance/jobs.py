"""A batch of traces for the engine, with the results that it fills in."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from casecast.conformance.batch import Results
from casecast.conformance.search import Query
from casecast.support.arrays import Ints, offsets_of, ranges


class MarkingList(NamedTuple):
    """Markings by key; marking i has the marked places `marked[marked_at[i]:marked_at[i + 1]]`."""

    key: Ints
    marked: Ints
    marked_at: Ints

    def take(self, rows: Ints) -> "MarkingList":
        sizes = self.marked_at[rows + 1] - self.marked_at[rows]
        marked = self.marked[ranges(self.marked_at[rows], sizes)]
        return MarkingList(self.key[rows], marked, offsets_of(sizes))


@dataclass
class Job:
    """Traces, as indices of the net's labels or -1, and what is known of their alignments."""

    labels: Ints
    offsets: Ints
    results: Results
    # Filled piece by piece. `results.prefix_marking` ends up holding keys.
    move_pieces: list[tuple[Ints, Ints]] = field(default_factory=list)  # trace numbers, moves
    marking_pieces: list[MarkingList] = field(default_factory=list)

    @classmethod
    def of(cls, labels: Ints, offsets: Ints, query: Query) -> "Job":
        count = len(offsets) - 1
        prefixes = len(labels) + count if query.prefixes else 0
        sizes = [count] * (len(fields(Results)) - 1) + [prefixes]
        return cls(labels, offsets, Results(*(np.zeros(size, np.int64) for size in sizes)))

    def prefixes(self, numbers: Ints) -> Ints:
        """Where the results hold the prefixes of these traces."""
        starts = self.offsets[numbers]
        return ranges(starts + numbers, self.offsets[numbers + 1] - starts + 1)

    def part(self, numbers: Ints, query: Query) -> "Job":
        """These traces as a job of their own."""
        lengths = self.offsets[numbers + 1] - self.offsets[numbers]
        labels = self.labels[ranges(self.offsets[numbers], lengths)]
        return Job.of(labels, offsets_of(lengths), query)

    def absorb(self, part: "Job", numbers: Ints) -> None:
        prefixes = self.prefixes(numbers) if len(self.results.prefix_marking) else numbers[:0]
        for name in (column.name for column in fields(Results)):
            rows = prefixes if name == "prefix_marking" else numbers
            getattr(self.results, name)[rows] = getattr(part.results, name)
        self.move_pieces += [(numbers[traces], moves) for traces, moves in part.move_pieces]
        self.marking_pieces += part.marking_pieces

    def moves(self) -> tuple[Ints, Ints]:
        """All (event, transition) pairs in the order of the traces, and each trace's offset."""
        counts = self.results.move_count
        at = offsets_of(counts)
        if len(self.move_pieces) == 1 and (np.diff(self.move_pieces[0][0]) > 0).all():
            return self.move_pieces[0][1], at
        moves = np.empty(at[-1], np.int64)  # a pair as one item makes this a plain scatter
        for numbers, piece in self.move_pieces:
            moves[ranges(at[numbers], counts[numbers])] = piece.view(np.int64).ravel()
        return moves.view(np.int32).reshape(-1, 2), at

    def markings(self) -> MarkingList:
        """The distinct markings that prefixes reach, sorted by key."""
        pieces = self.marking_pieces
        joined = MarkingList(
            np.concatenate([piece.key for piece in pieces]),
            np.concatenate([piece.marked for piece in pieces]),
            offsets_of(np.concatenate([np.diff(piece.marked_at) for piece in pieces])),
        )
        return joined.take(np.unique(joined.key, return_index=True)[1])
