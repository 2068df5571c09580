"""Risks, remaining time and remaining paths of running cases."""
