"""Inductive Miner, with and without its noise filter (Leemans, Fahland and van der Aalst)."""
