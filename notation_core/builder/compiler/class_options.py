"""The tsconfig options that change what a class does, and how esbuild is told of them."""

from __future__ import annotations

import json
from typing import NamedTuple

from notation_core.builder.resolution.tsconfig import TsConfig

TSCONFIG = "tsconfig.json"
_BEFORE_FIELDS = ("es3", "es5", "es6", *(f"es{year}" for year in range(2015, 2022)))


class ClassOptions(NamedTuple):
    has_legacy_decorators: bool = False
    defines_fields: bool = True

    @classmethod
    def of(cls, config: TsConfig) -> ClassOptions:
        defines_fields = config.get("useDefineForClassFields")
        if defines_fields is None:
            defines_fields = str(config.get("target")).lower() not in _BEFORE_FIELDS
        return cls(bool(config.get("experimentalDecorators")), bool(defines_fields))

    @property
    def folder(self) -> str:
        """Where a bundle's input keeps the modules that have these options."""
        decorators = ["legacy-decorators"] if self.has_legacy_decorators else []
        fields = [] if self.defines_fields else ["assigned-fields"]
        return "-".join([*decorators, *fields])

    def tsconfig(self, **more: object) -> bytes:
        """esbuild applies it to the files in its folder and below."""
        options = {
            "experimentalDecorators": self.has_legacy_decorators,
            "useDefineForClassFields": self.defines_fields,
        }
        return json.dumps({"compilerOptions": {**options, **more}}).encode()
