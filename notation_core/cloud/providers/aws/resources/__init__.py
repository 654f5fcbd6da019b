"""The AWS resource types: one schema and its operations for each."""
