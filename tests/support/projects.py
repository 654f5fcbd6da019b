"""Writes small JavaScript repositories for tests."""

import json
from pathlib import Path

import notation_core

TOOLS = Path(notation_core.__file__).parent / "tools" / "node_modules"


def write_tree(root, files):
    """Values are text, bytes, or data to save as JSON."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=2)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
