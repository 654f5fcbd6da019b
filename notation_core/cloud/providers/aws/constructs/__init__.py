"""The constructs, each declared once. docs/contributing.md shows how to add one."""
