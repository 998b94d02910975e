"""The simulations behind docs/evidence.md. `python -m benchmarks.evidence` runs them and rewrites its tables."""
