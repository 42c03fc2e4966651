"""Plain types, and the formats in which they are stored."""
