"""The checked graph that definitions form: its text, its drawings and its execution."""
