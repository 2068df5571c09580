"""The event log: its frames, variants, prefixes, times, open cases and splits."""
