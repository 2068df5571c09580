"""The control flow of a log without repetition: its distinct traces and distinct prefixes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from casecast.support.arrays import Ints, offsets_of, ranges

_MANY_CASES = 20_000  # from here on, Polars sorts quicker than Python


def _ranks(traces: list[bytes]) -> Ints:
    """Each trace's position among the distinct ones."""
    if len(traces) >= _MANY_CASES:
        return pl.Series(traces).rank("dense").to_numpy().astype(np.int64) - 1
    index = {trace: number for number, trace in enumerate(sorted(set(traces)))}
    return np.fromiter(map(index.__getitem__, traces), np.int64, len(traces))


@dataclass(frozen=True, eq=False)
class Variants:
    """Distinct traces in lexicographic order of their activity codes."""

    codes: Ints  # variant v is codes[offsets[v]:offsets[v + 1]]
    offsets: Ints
    counts: Ints  # cases per variant
    of_case: Ints  # variant per case

    @classmethod
    def of(cls, codes: Ints, offsets: Ints) -> Self:
        # Big-endian bytes sort as the code sequences do.
        width = 1 if codes.max(initial=0) < 256 else 4
        data = codes.astype(f">u{width}").tobytes()
        traces = [data[start:end] for start, end in pairwise((offsets * width).tolist())]
        of_case = _ranks(traces)
        counts = np.bincount(of_case)
        example = np.empty(len(counts), np.int64)
        example[of_case] = np.arange(len(of_case))
        lengths = np.diff(offsets)[example]
        return cls(
            codes=codes[ranges(offsets[example], lengths)].astype(np.int32, copy=False),
            offsets=offsets_of(lengths),
            counts=counts,
            of_case=of_case,
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def trace(self, variant: int) -> Ints:
        return self.codes[self.offsets[variant] : self.offsets[variant + 1]]


@dataclass(frozen=True, eq=False)
class PrefixTree:
    """Distinct prefixes in depth-first order. Node 0 is the empty prefix."""

    parent: Ints  # -1 at the root
    activity: Ints  # the prefix's last activity; -1 at the root
    depth: Ints
    counts: Ints  # cases that start with the prefix
    paths: Ints  # variant v's first k events are node paths[variants.offsets[v] + v + k]

    @classmethod
    def of(cls, variants: Variants) -> Self:
        steps = variants.lengths + 1
        starts = offsets_of(steps)
        depth = ranges(0, steps)
        activity = np.insert(variants.codes, variants.offsets[:-1], -1)

        # Variants are sorted, so a prefix is new exactly when the previous variant lacks it.
        previous_steps = np.repeat(np.concatenate(([0], steps))[:-1], steps)
        above = np.arange(len(depth)) - previous_steps
        differs = (depth >= previous_steps) | (activity != activity[above])
        differences = offsets_of(differs)
        is_new = differences[1:] > np.repeat(differences[starts[:-1]], steps)

        # Any other prefix is the latest new one of the same depth.
        by_depth = np.argsort(depth, kind="stable")
        latest = np.maximum.accumulate(np.where(is_new[by_depth], np.arange(len(depth)), 0))
        paths = np.empty(len(depth), np.int64)
        paths[by_depth] = (np.cumsum(is_new) - 1)[by_depth[latest]]

        new = np.flatnonzero(is_new)
        return cls(
            parent=np.where(depth[new] > 0, paths[new - 1], -1),
            activity=activity[new],
            depth=depth[new],
            counts=np.bincount(paths, np.repeat(variants.counts, steps)).astype(np.int64),
            paths=paths,
        )

    def __len__(self) -> int:
        return len(self.parent)
