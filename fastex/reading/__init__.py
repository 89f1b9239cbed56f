"""Sources: files, stacks and lists of arrays, cut into pieces that a worker can read alone."""
