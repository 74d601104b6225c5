"""Writes a finding as a C++ unit test for Mesa's tree.

`unit_test` picks the assertion, and `shader_code` writes the shader as `nir_builder` calls. All
other C++ is in `templates/`. What a shader should store comes from the interpreter.
"""

from .unit_test import cpp_test

__all__ = ["cpp_test"]
