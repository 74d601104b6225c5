"""Real Mesa as a target: building it, and talking to it through the bridge."""
