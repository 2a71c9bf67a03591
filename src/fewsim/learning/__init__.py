"""The active-learning loop and its contracts. Knows no physics."""
