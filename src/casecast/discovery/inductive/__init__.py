"""Inductive Miner, with and without its noise filter (Leemans, Fahland and van der Aalst)."""

from casecast.discovery.inductive.miner import discover_inductive

__all__ = ["discover_inductive"]
