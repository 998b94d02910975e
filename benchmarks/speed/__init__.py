"""The timings behind docs/performance.md. `python -m benchmarks.speed` rewrites its tables."""
