"""Evolutionary Tree Miner (Buijs, van Dongen and van der Aalst)."""

from casecast.discovery.evolutionary.miner import (
    GENERATIONS,
    VARIANTS,
    describe_budget,
    discover_evolutionary,
)

__all__ = ["GENERATIONS", "VARIANTS", "describe_budget", "discover_evolutionary"]
