"""Checks each step of a `NIR_DEBUG=print` log, holding only a few dumps at a time."""
