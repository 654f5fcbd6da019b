"""Follows imports, and works out what each piece of code reads and writes."""
