"""Benchmarks. Run ``python -m benchmarks`` from the root of a checkout."""
