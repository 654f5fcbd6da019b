"""An app's own Python module: its custom resources, hooks, policies and environment contract."""

FOLDER = "extension"
"""Where the module is packaged, beside assembly.json."""
