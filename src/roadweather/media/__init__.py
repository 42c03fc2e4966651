"""Images, video and label tables."""
