"""Real drivers, which compile pipelines with no GPU while a hook exports each step."""
