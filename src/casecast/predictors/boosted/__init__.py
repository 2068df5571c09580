"""Gradient boosting that corrects a context model with times, counts and attributes."""

from casecast.predictors.boosted.predictor import BoostedPredictor

__all__ = ["BoostedPredictor"]
