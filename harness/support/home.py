"""Where nirfuzz keeps what it builds and caches."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    chosen = os.environ.get("NIRFUZZ_HOME")
    return (
        Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("nirfuzz")
    )
