"""Tests what analyses claim against runs of the shader. Each family of facts has a module."""
