"""Tries to make a finding recur from SPIR-V: inside a real driver, or through a chain of passes."""
