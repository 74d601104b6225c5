"""Writes a finding as a C++ unit test for Mesa's tree."""

from .unit_test import cpp_test

__all__ = ["cpp_test"]
