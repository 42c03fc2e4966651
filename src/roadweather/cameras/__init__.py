"""From a list of cameras to their states, without torch."""
