"""Next-activity predictors, one family per module."""
