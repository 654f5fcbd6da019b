"""Runs in the `notation` PEX: from an evaluation to an assembly, and from that to a deploy."""
