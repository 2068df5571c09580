"""Trained models and what they say about running cases: next steps, risks, paths and times."""
