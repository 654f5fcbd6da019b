"""What has been deployed, kept in SQLite or in S3."""

from __future__ import annotations

from pathlib import Path

from notation_core.cloud.state.model import StateError, Store


def open_store(location: str | Path) -> Store:
    """The store at a path or an `s3://bucket/prefix` URL. Nothing is created until a deploy."""
    scheme, is_url, rest = str(location).partition("://")
    if not is_url:
        from notation_core.cloud.state.sqlite import SqliteStore

        return SqliteStore(Path(location))
    bucket, _, prefix = rest.partition("/")
    if scheme != "s3" or not bucket:
        raise StateError(f"cannot keep state in {location}: give a path, or s3://BUCKET/PREFIX")
    from notation_core.cloud.state.s3 import S3Store

    return S3Store(bucket, prefix)
