"""Rules that choose the next structures to simulate."""
