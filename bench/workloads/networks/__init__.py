"""The two networks of examples/ as jobs: their convolutions alone, and their whole steps."""
