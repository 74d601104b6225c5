"""What any program needs and that knows nothing of NIR: files, child processes, safe text."""
