"""Inputs for a shader: drawn blindly, or fitted until its run is defined."""
