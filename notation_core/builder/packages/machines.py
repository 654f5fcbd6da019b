"""Which packages and binaries suit which machine."""

from __future__ import annotations

from dataclasses import dataclass

from notation_core.builder.resolution.lock import Locked

_ELF_MACHINES = {"x64": b"\x3e\x00", "arm64": b"\xb7\x00"}


@dataclass(frozen=True)
class Machine:
    """In npm's words. With no `libc`, packages for every C library are kept."""

    os: str
    cpu: str
    libc: str = ""

    def accepts(self, package: Locked) -> bool:
        limits = ((self.os, package.os), (self.cpu, package.cpu), (self.libc, package.libc))
        return all(_allows(allowed, value) for value, allowed in limits if value)

    def can_load(self, binary: bytes) -> bool:
        """Whether this is a Linux binary for this processor."""
        return binary.startswith(b"\x7fELF") and binary[18:20] == _ELF_MACHINES[self.cpu]


LAMBDA_MACHINES = {
    "x86_64": Machine("linux", "x64", "glibc"),
    "arm64": Machine("linux", "arm64", "glibc"),
}


def _allows(allowed: tuple[str, ...], value: str) -> bool:
    wanted = [item for item in allowed if not item.startswith("!")]
    return f"!{value}" not in allowed and (not wanted or value in wanted or "any" in wanted)
