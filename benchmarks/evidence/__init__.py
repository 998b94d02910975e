"""The simulations behind docs/evidence.md. `python -m benchmarks.evidence` rewrites its tables."""
