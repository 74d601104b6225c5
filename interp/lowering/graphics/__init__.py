"""Rewrites graphics stages, alone or linked, as one compute shader.

A source's *frame* copies its inputs into *windows* of slots, calls each stage, and copies the
outputs back. Its targets run in the same frame. Within it, each instruction of a stage *expands*
to core NIR by itself, which lets the native VM keep the expansions as routines.
"""
