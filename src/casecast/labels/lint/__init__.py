"""Checking labels against naming rules."""
