"""AWS's published resource schemas, and what `resource()` does with one."""
