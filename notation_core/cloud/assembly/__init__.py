"""From an evaluation and its reads to the assembly that a deploy applies."""
