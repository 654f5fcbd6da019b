"""Reads what `pants package` wrote, for comparing one build with another."""

import hashlib


def output_of(repo, folder):
    """Each file's SHA-256, by path."""
    root = repo.root / "dist" / folder
    files = {
        path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.rglob("*")
        if path.is_file()
    }
    assert "assembly.json" in files, f"nothing was built in {root}"
    return files


def changed_functions(before, after):
    """The IDs of the functions whose zips differ between two outputs."""
    paths = {path for path, _ in before.items() ^ after.items() if path.endswith(".zip")}
    return sorted(path.removeprefix("functions/").removesuffix(".zip") for path in paths)
