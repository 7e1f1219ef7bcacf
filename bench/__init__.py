"""The benchmark harness: run `python -m bench --help` from the repository root."""
