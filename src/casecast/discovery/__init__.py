"""Process discovery, one miner per module."""
