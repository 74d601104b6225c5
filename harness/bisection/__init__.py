"""Finds the commit of a Mesa checkout at which a case starts to fail, or stops."""
