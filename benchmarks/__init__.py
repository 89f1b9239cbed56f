"""Speed measurements of fastex and its peers. Start with `python -m benchmarks --help`."""
