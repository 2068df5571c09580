"""Recurrent networks. JAX is loaded only to train one; forecasts need NumPy alone."""

from casecast.predictors.neural.predictor import MAX_ACTIVITIES, NeuralPredictor

__all__ = ["MAX_ACTIVITIES", "NeuralPredictor"]
