"""Hybrid ILP Miner (van Zelst, van Dongen and van der Aalst), on SciPy's HiGHS."""
