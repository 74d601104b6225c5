"""All that is known of each pass, as one `PassSpec`. No other package names a pass."""
