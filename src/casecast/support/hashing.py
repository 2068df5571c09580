"""Hashing inside kernels. Saved models hold its results, so it must never change."""

import numpy as np

from casecast.support.jit import inlined


@inlined
def combine(key: int, value: int) -> int:
    """A key for the pair, mixed by SplitMix64's finaliser."""
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value + 2)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed ^ (mixed >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def uniform(key: int, value: int) -> float:
    """A number from 0 to 1 that looks random, and is the same on every machine."""
    return (combine(key, value) & 0xFFFFFF) / 0x1000000
