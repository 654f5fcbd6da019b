"""Writes one output: what evaluation runs, a bundle's input, or a test's view."""
