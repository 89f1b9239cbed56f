"""Compiled loops behind fastex: arrays and scalars in, caller-owned arrays out."""
