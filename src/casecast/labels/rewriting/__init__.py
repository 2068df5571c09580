"""Rewording labels as verb and object."""
