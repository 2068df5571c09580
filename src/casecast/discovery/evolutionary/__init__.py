"""Evolutionary Tree Miner (Buijs, van Dongen and van der Aalst)."""
