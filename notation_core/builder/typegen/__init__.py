"""Types for the two views of the boundary: what to write for TypeScript, and what it says back."""
