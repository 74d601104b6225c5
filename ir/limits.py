"""Limits on input. Each lies far above real shaders, and keeps a refusal quick."""

MAX_FILE_BYTES = 64 << 20
MAX_LINE_LENGTH = 1 << 20
MAX_LINES = 1_000_000
MAX_NESTING = 200
MAX_TYPE_DEPTH = 32
MAX_MEMORY_BYTES = 16 << 20
