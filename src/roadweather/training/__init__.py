"""One run from config to exported model, and sweeps of runs."""
