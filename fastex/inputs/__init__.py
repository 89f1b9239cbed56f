"""From what users have to batches of greys."""
