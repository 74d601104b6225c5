"""What a graphics stage adds to a generated shader: its header, interface and statements."""
