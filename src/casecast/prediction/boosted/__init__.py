"""Gradient boosting that corrects a context model with times, counts and attributes."""

from casecast.prediction.boosted.predictor import BoostedPredictor

__all__ = ["BoostedPredictor"]
