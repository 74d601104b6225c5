"""The promises that a pass is held to, one to a file."""
