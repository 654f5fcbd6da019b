"""Turns Yarn's and Bun's registries and credentials into lines for npm, which does the downloading.

The files are read from the disk as a download starts, so that nothing in them is in a cache key.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from notation_core.builder.resolution.addresses import registry_source
from notation_core.builder.resolution.config import Config, decode, parse_toml, parse_yaml, table
from notation_core.shared.diagnostics import AppError, Diagnostic

SETTINGS_FILES = {
    "yarn": ".npmrc or .yarnrc",
    "berry": ".yarnrc.yml",
    "bun": "bunfig.toml or .npmrc",
}

# The download sets this variable, to the host of the registry that npm has when nothing is set.
PUBLIC_HOST = "NOTATION_PUBLIC_REGISTRY_HOST"

_PUBLIC = f"https://${{{PUBLIC_HOST}}}"
_REMEDY = "Correct the file."
_YARN_REGISTRY = re.compile(
    r"""^"?(?:--(?:install\.)?)?((?:@[^\s":]+:)?registry)"?:?[ \t]+"?([^\s"]+)""", re.MULTILINE
)
_BERRY_VARIABLE = re.compile(r"\$\{(\w+)(?:(:?)-([^}]*))?\}")
_BUN_VARIABLE = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")
_BERRY_FROM_VARIABLES = {
    "YARN_NPM_REGISTRY_SERVER": "npmRegistryServer",
    "YARN_NPM_AUTH_TOKEN": "npmAuthToken",
    "YARN_NPM_AUTH_IDENT": "npmAuthIdent",
}

_Lines = Iterator[tuple[str, str]]


def npm_settings(tool: str, folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """What `tool`, if it ran in `folder`, would use in place of npm's own settings."""
    readers = {"yarn": _yarn, "berry": _berry, "bun": _bun}
    return dict(readers[tool](Path(folder), env)) if tool in readers else {}


def _existing(paths: list[Path]) -> Iterator[tuple[str, str]]:
    return ((path.name, decode(path.read_bytes())) for path in paths if path.is_file())


def _in_and_above(folder: Path, env: Mapping[str, str], name: str) -> list[Path]:
    """Those that count for less come first."""
    home = [Path(env["HOME"])] if "HOME" in env else []
    return [place / name for place in (*home, *reversed(folder.parents), folder)]


def _own_registry(address: str) -> str:
    """Empty for Yarn's default."""
    return address if registry_source(address.rstrip("/") + "/") else ""


def _without_scheme(address: str) -> str:
    return address.split("//", 1)[-1].rstrip("/")


def _registry(key: str, address: str) -> _Lines:
    if _own_registry(address):
        yield key, address


def _credential(address: str, kind: str, secret: str) -> _Lines:
    if address and secret:
        yield f"//{_without_scheme(address)}/:{kind}", secret


def _encoded(pair: str) -> str:
    return base64.b64encode(pair.encode()).decode()


def _yarn(folder: Path, env: Mapping[str, str]) -> _Lines:
    for _, text in _existing(_in_and_above(folder, env, ".yarnrc")):
        for key, address in _YARN_REGISTRY.findall(text):
            yield from _registry(key, address)
    yield from _registry("registry", env.get("YARN_REGISTRY", ""))


def _berry(folder: Path, env: Mapping[str, str]) -> _Lines:
    settings: Config = {}
    for name, text in _existing(_in_and_above(folder, env, ".yarnrc.yml")):
        settings = _merged(settings, parse_yaml(name, text, _REMEDY, only_strings=True))
    overruled = {key: env[name] for name, key in _BERRY_FROM_VARIABLES.items() if name in env}
    settings = {**settings, **overruled}

    def filled(variable: re.Match[str]) -> str:
        value = env.get(variable[1])
        is_unset = value is None or (not value and bool(variable[2]))
        return (variable[3] or "") if is_unset else str(value)

    def value(holder: Config, key: str) -> str:
        return _BERRY_VARIABLE.sub(filled, str(holder.get(key, "")))

    def credentials(address: str, holder: Config) -> _Lines:
        pair = value(holder, "npmAuthIdent")
        yield from _credential(address, "_auth", _encoded(pair) if ":" in pair else pair)
        yield from _credential(address, "_authToken", value(holder, "npmAuthToken"))

    def server(holder: Config) -> str:
        """A scope that names none has the public registry, whatever the others have."""
        return _own_registry(value(holder, "npmRegistryServer")) or _PUBLIC

    default = server(settings)
    if default != _PUBLIC:
        yield "registry", default
    scopes = {name: table(scope) for name, scope in table(settings.get("npmScopes")).items()}
    listed = {
        _own_registry("https://" + _without_scheme(address)) or _PUBLIC: table(holder)
        for address, holder in table(settings.get("npmRegistries")).items()
    }
    known = set(map(_without_scheme, listed))
    for address in (default, *map(server, scopes.values())):
        if _without_scheme(address) not in known:
            yield from credentials(address, settings)
    for address, holder in listed.items():
        yield from credentials(address, holder)
    for name, scope in scopes.items():
        if server(scope) != default:
            yield f"@{name}:registry", server(scope)
        yield from credentials(server(scope), scope)


def _merged(base: Config, more: Config) -> Config:
    merged = dict(base)
    for key, value in more.items():
        merged[key] = _merged(table(base.get(key)), value) if isinstance(value, dict) else value
    return merged


def _bun(folder: Path, env: Mapping[str, str]) -> _Lines:
    home = env.get("XDG_CONFIG_HOME") or env.get("HOME")
    paths = [*([Path(home, ".bunfig.toml")] if home else []), folder / "bunfig.toml"]
    for name, text in _existing(paths):
        install = table(parse_toml(name, text, _REMEDY).get("install"))
        yield from _bun_registry("registry", install.get("registry", ""), env)
        for scope, registry in table(install.get("scopes")).items():
            yield from _bun_registry(f"@{scope.removeprefix('@')}:registry", registry, env)
    from_variables = {"url": "$BUN_CONFIG_REGISTRY", "token": "$BUN_CONFIG_TOKEN"}
    yield from _bun_registry("registry", from_variables, env)


def _bun_registry(key: str, written: object, env: Mapping[str, str]) -> _Lines:
    fields = written if isinstance(written, dict) else {"url": written}

    def value(name: str) -> str:
        text = str(fields.get(name, ""))
        return _BUN_VARIABLE.sub(lambda found: env.get(found[1] or found[2], ""), text)

    try:
        url = urlsplit(value("url"))
    except ValueError:
        message = f"Bun's setting for {key} is not a valid URL."
        raise AppError(Diagnostic(message, help="Correct bunfig.toml.")) from None
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    user = value("username") or unquote(url.username or "")
    password = value("password") or unquote(url.password or "")
    yield from _registry(key, address)
    if user:
        yield from _credential(address, "_auth", _encoded(f"{user}:{password}"))
    yield from _credential(address, "_authToken", value("token") or ("" if user else password))
