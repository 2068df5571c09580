"""Scoring forecasts on unseen cases: comparisons, studies and backtests."""
