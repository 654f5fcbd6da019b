"""Resource types: their schemas, operations and errors."""
