"""Recurrent networks. JAX is loaded only to train one; forecasts need NumPy alone."""

from casecast.prediction.neural.predictor import NeuralPredictor

__all__ = ["NeuralPredictor"]
