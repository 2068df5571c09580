"""A small state machine with rules at its choices: a miner that searches for good forecasts."""
