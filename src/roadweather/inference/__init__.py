"""Exported models on photos. Needs no torch."""
