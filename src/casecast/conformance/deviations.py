"""The moves of alignments in a user's words: what is extra, and what is missing."""

import numpy as np
import polars as pl

from casecast.conformance.alignments import Alignments
from casecast.conformance.alternatives import alternatives, one_of
from casecast.conformance.prefixes import could_come_later
from casecast.support.arrays import Bools

WORDS = {"log": "extra", "model": "missing"}  # for the kinds of move that deviate


def worded_moves(alignments: Alignments, unfinished: Bools | None) -> pl.DataFrame:
    """`variant_moves` with the columns `subject`, `deviation`, `one_of` and `if_finished`.

    `unfinished` holds the variants that fit as far as they go, or None if it is known which cases
    are finished. Their deviations count only `if_finished`. So do the steps that another case
    lacks after its last event, if that event fits and the step was not merely out of place.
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

    variant, is_extra = moves["variant"].to_numpy(), alignments.transitions < 0
    is_last = alignments.events == alignments.variants.lengths[variant] - 1
    ends_on_extra = np.bincount(variant, is_extra & is_last, len(unfinished)) > 0
    to_come = could_come_later(alignments) & ~ends_on_extra[variant]
    misplaced = (pl.col("kind") == "log").any().over("variant", "activity")
    in_doubt = pl.lit(pl.Series(unfinished[variant])) | (pl.lit(pl.Series(to_come)) & ~misplaced)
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
