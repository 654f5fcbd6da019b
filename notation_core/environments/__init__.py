"""Environments, their contracts and their hooks."""
