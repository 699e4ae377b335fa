"""Measurements that are too slow or too noisy for the tests. Each runs as `python -m benchmarks.NAME`."""
