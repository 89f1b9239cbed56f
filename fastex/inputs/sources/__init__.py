"""Sources: files, stacks and lists of arrays, cut into parcels that a worker can read alone."""
