"""Recurrent networks. JAX is loaded only to train one; forecasts need NumPy alone."""
