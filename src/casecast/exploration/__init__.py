"""The process as it ran: counts, waits, variants and groups."""
