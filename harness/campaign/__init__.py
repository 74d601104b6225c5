"""Fuzzing: workers run passes on generated shaders, and a store gathers what fails."""
