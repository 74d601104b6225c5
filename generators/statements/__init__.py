"""The kinds of statement that a generated shader is made of, one to a module."""
