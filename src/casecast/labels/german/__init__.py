"""German labels, read by word order and a lexicon."""
