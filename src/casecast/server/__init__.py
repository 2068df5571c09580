"""Forecasts and label analysis over HTTP."""

from casecast.server.app import create_app

__all__ = ["create_app"]
