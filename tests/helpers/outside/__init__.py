"""Truth from outside nirfuzz, against which the reference interpreter is checked."""
