"""Hybrid ILP Miner (van Zelst, van Dongen and van der Aalst), on SciPy's HiGHS."""

from casecast.discovery.ilp.miner import discover_ilp

__all__ = ["discover_ilp"]
