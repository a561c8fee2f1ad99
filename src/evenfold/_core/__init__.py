"""What every layer shares: names, limits, files, threads, kernels, the schema and input checks."""
