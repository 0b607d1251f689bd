"""Measures funcvm against the interpreter that hosts it. Run it with `python -m benchmarks`."""
