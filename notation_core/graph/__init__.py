"""Definitions, the references between them, and the checked graph that they form."""
