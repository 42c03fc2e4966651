"""The networks, free of Lightning."""
