"""Split Miner (Augusto, Conforti, Dumas, La Rosa and Polyvyanyy)."""
