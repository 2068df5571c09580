"""Fitting taggers to annotated labels, and scoring them."""
