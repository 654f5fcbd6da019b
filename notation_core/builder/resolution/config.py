"""Parses configuration files. Results are shared between callers, who must not change them."""

from __future__ import annotations

import codecs
import json
import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import yaml

from notation_core.shared.diagnostics import AppError, Diagnostic, Site

if sys.version_info >= (3, 11):
    import tomllib as toml
else:
    import toml

Config = Mapping[str, Any]

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


@lru_cache(maxsize=2048)
def parse_config(path: str, content: bytes) -> Config:
    """A package.json or tsconfig.json, with comments and trailing commas allowed."""
    return parse_jsonc(path, decode(content), "Correct the file.")


def parse_jsonc(path: str, text: str, remedy: str) -> Config:
    text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
    return parse_json(path, text if text.strip() else "{}", remedy)


def parse_json(path: str, text: str, remedy: str) -> Config:
    try:
        return _top_level(path, json.loads(text), remedy)
    except json.JSONDecodeError as error:
        site = Site(path, error.lineno, error.colno)
        raise AppError(Diagnostic(f"This is not valid JSON: {error.msg}.", site, remedy)) from None
    except RecursionError:
        raise AppError(Diagnostic("This file is nested too deeply.", Site(path), remedy)) from None


def parse_yaml(path: str, text: str, remedy: str, only_strings: bool = False) -> Config:
    """The last document: pnpm may put one that locks pnpm itself in front of a lockfile.

    `only_strings` keeps the range `1.10` from becoming a number, and the name `yes` a boolean.
    """
    loader = yaml.CBaseLoader if only_strings else yaml.CSafeLoader
    try:
        documents = [document for document in yaml.load_all(text, loader) if document]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        site = Site(path, mark.line + 1, mark.column + 1) if mark else Site(path)
        problem = getattr(error, "problem", "it has a control character")
        raise AppError(Diagnostic(f"This is not valid YAML: {problem}.", site, remedy)) from None
    return _top_level(path, documents[-1] if documents else {}, remedy)


def parse_toml(path: str, text: str, remedy: str) -> Config:
    try:
        return _top_level(path, toml.loads(text), remedy)
    except (ValueError, IndexError) as error:
        raise AppError(Diagnostic(f"This is not valid TOML: {error}", Site(path), remedy)) from None


def decode(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def key_site(path: str, content: bytes, key: str) -> Site:
    """Where a JSON file first has `key`; otherwise its start."""
    text = decode(content)
    found = re.search(re.escape(json.dumps(key, ensure_ascii=False)) + r"\s*:", text)
    before = text[: found.start() if found else 0]
    columns = len(before.rpartition("\n")[2].encode("utf-16-le")) // 2
    return Site(path, before.count("\n") + 1, columns + 1)


def table(value: object) -> Config:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def _top_level(path: str, value: object, remedy: str) -> Config:
    if not isinstance(value, dict):
        raise AppError(Diagnostic("This file must hold an object.", Site(path), remedy))
    return value


def _blank(match: re.Match[str]) -> str:
    """Keep strings, and turn the rest into spaces so that errors keep their positions."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
