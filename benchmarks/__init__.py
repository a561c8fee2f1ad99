"""evenfold beside its peers. Run with `python -m benchmarks`."""
