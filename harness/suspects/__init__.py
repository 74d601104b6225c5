"""Pointing at the lines of Mesa that are most likely to be behind a finding."""
