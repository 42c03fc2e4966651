"""What training and inference share. Needs no torch."""
