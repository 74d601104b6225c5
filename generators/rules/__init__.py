"""Algebraic rules as data, and the shaders and operands that exercise one."""
