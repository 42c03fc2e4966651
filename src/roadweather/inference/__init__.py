"""Exported models on photos, video and cameras. Needs no torch."""
