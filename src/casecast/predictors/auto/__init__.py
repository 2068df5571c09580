"""The default method: boosted trees and small networks, blended on validation cases."""

from casecast.predictors.auto.predictor import AutoPredictor

__all__ = ["AutoPredictor"]
