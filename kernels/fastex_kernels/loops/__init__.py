"""The loops and building blocks that kernels share."""
