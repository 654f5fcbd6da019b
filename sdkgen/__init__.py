"""Writes the files that follow from Python's declarations. `scripts/generate` runs it."""
