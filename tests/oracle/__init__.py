"""Generates apps, compares each build with plain Node, and shrinks any that differs."""
