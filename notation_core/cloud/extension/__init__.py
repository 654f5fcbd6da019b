"""An app's own Python module: its custom resources, hooks, policies and environment contract."""
