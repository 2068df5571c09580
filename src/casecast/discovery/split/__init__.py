"""Split Miner (Augusto, Conforti, Dumas, La Rosa and Polyvyanyy)."""

from casecast.discovery.split.miner import discover_split

__all__ = ["discover_split"]
