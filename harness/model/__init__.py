"""The plain records and protocols that the whole harness speaks: cases, passes, steps, verdicts."""
