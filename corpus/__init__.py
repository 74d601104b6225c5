"""Regression cases, as data."""
