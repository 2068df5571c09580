"""Gradient boosting that corrects a context model with times, counts and attributes."""
