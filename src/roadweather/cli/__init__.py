"""The commands. Heavy imports stay inside them, so that start-up is quick."""
