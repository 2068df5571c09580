"""The moves of alignments in a user's words: what is extra, and what is missing."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casecast.conformance.alignments import Alignments
from casecast.conformance.alternatives import alternatives
from casecast.conformance.unfinished import Unfinished

WORDS = {"log": "extra", "model": "missing"}  # for the kinds of move that deviate

_MOST_NAMED = 6


def worded_moves(alignments: Alignments, unfinished: Unfinished | None) -> pl.DataFrame:
    """`variant_moves` with the columns `subject`, `deviation`, `one_of` and `if_finished`.

    The deviations of an unfinished variant count only `if_finished`. So do the steps that another
    case may yet take, unless it took them out of place.
    """
    moves, transitions = alignments.variant_moves, alignments.net.transitions
    found = alternatives(alignments)
    number = {options: n for n, options in enumerate(dict.fromkeys(found.values()), 1)}
    choice = np.zeros(len(moves), np.int64)
    choice[list(found)] = [number[options] for options in found.values()]
    names = [sorted({str(transitions[n].label) for n in options}) for options in number]
    subject = pl.Series([None, *map(one_of, names)], dtype=pl.String).gather(choice)
    word = pl.col("kind").replace_strict(WORDS, default=None, return_dtype=pl.String)
    moves = moves.with_columns(subject=subject.fill_null(moves["activity"])).with_columns(
        deviation=pl.concat_str("subject", pl.lit(" is "), word),
        one_of=pl.Series([None, *names], dtype=pl.List(pl.String)).gather(choice),
    )
    if unfinished is None:
        return moves.with_columns(if_finished=False)

    whole, to_come = pl.Series(unfinished.variants[alignments.move_variants]), unfinished.to_come
    misplaced = (pl.col("kind") == "log").any().over("variant", "activity")
    in_doubt = pl.lit(whole) | (pl.lit(pl.Series(to_come)) & ~misplaced)
    return moves.with_columns(if_finished=pl.col("deviation").is_not_null() & in_doubt)


def tally(alignments: Alignments, moves: pl.DataFrame) -> pl.DataFrame:
    """A row per deviation among some of `worded_moves`, commonest first, with its variants."""
    deviating = moves.filter(pl.col("deviation").is_not_null())
    weight = alignments.variants.counts[deviating["variant"].to_numpy()]
    return (
        deviating.with_columns(
            pl.col("kind").replace(WORDS),
            activity=pl.coalesce(pl.col("one_of").list.first(), "activity"),
            weight=weight,
        )
        .group_by("kind", "activity", "deviation", "one_of", maintain_order=True)
        .agg(
            cases=pl.col("weight").filter(pl.col("variant").is_first_distinct()).sum(),
            moves=pl.col("weight").sum(),
            variants=pl.col("variant").unique().sort(),
        )
        .sort(-pl.col("cases"), -pl.col("moves"), "kind", "deviation", maintain_order=True)
        .select("kind", "activity", "cases", "moves", "deviation", "one_of", "variants")
    )


def one_of(names: Sequence[str]) -> str:
    """Alternatives in words.

    >>> one_of(["Release B", "Release A", "Release C"]), one_of(["Release A", "Release C", "Stay"])
    ('one of Release A to C', 'one of Release A, Release C or Stay')
    >>> one_of([f"Test {number}" for number in range(8, 13)])
    'one of Test 8 to 12'
    """
    stem = names[0].rpartition(" ")[0] + " "
    tails = sorted((name.removeprefix(stem) for name in names), key=lambda t: (len(t), t))
    if len(names) > 2 and all(name.startswith(stem) for name in names) and _count_up(tails):
        return f"one of {stem}{tails[0]} to {tails[-1]}"
    *first, last = sorted(names)
    if len(names) > _MOST_NAMED:
        first, last = first[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1:,} others"
    return f"one of {', '.join(first)} or {last}"


def _count_up(tails: Sequence[str]) -> bool:
    if all(tail.isdecimal() and len(tail) < 10 for tail in tails):
        values = [int(tail) for tail in tails]
    elif all(len(tail) == 1 and tail.isalpha() for tail in tails):
        values = [ord(tail) for tail in tails]
    else:
        return False
    return values == list(range(values[0], values[0] + len(values)))
