"""A folder is a suite, run as `python -m benchmarks.NAME`. `harness` has what they share."""
