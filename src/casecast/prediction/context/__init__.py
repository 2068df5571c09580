"""The context model: a learned average of what followed several views of a case's history."""

from casecast.prediction.context.predictor import ContextPredictor

__all__ = ["ContextPredictor"]
