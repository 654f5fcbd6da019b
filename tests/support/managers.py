"""The real pnpm, Yarn 1, Yarn Berry and Bun, set up to reach only a registry on loopback."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.registry import TOKEN

LOCKED = Path(__file__).parents[1] / "packages/managers"


@dataclass(frozen=True)
class Manager:
    name: str
    command: list
    home: Path

    def settings(self, registry, more=""):
        """Each is told of the registry in its own way. `more` goes at the end of its file."""
        if self.name == "berry":
            text = (
                f"npmRegistryServer: {registry.url}\nnpmAuthToken: ${{REGISTRY_TOKEN}}\n"
                "npmAlwaysAuth: true\nunsafeHttpWhitelist: [127.0.0.1]\nnpmMinimalAgeGate: 0\n"
            )
            return {".yarnrc.yml": text + more, "yarn.lock": ""}
        if self.name == "bun":
            text = f'registry = {{ url = "{registry.url}", token = "$REGISTRY_TOKEN" }}\n'
            return {"bunfig.toml": f"[install]\n{text}{more}"}
        if self.name == "yarn":
            token = f"{registry.url.removeprefix('http:')}:_authToken=${{REGISTRY_TOKEN}}\n"
            return {".yarnrc": f'registry "{registry.url}"\n', ".npmrc": f"{token}always-auth=true"}
        return {".npmrc": registry.npmrc + more}

    def run(self, folder, *arguments):
        own = ("npm_", "yarn_", "bun_", "xdg_")
        env = {key: value for key, value in os.environ.items() if not key.lower().startswith(own)}
        env |= {
            "HOME": str(self.home),
            "REGISTRY_TOKEN": TOKEN,
            "DO_NOT_TRACK": "1",
            "YARN_ENABLE_TELEMETRY": "0",
            "YARN_ENABLE_IMMUTABLE_INSTALLS": "0",
        }
        if self.name == "yarn":
            env["YARN_DISABLE_SELF_UPDATE_CHECK"] = "true"
        if self.name == "pnpm":
            # It reads variables in credentials only from the user's own file.
            env["npm_config_userconfig"] = shutil.copy(folder / ".npmrc", self.home / "npmrc")
        command = [*self.command, *arguments]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    def install(self, folder):
        flags = {"berry": ["--mode=skip-build"], "pnpm": ["--no-frozen-lockfile"]}
        done = self.run(folder, "install", *flags.get(self.name, ["--ignore-scripts"]))
        assert done.returncode == 0, done.stdout + done.stderr

    def accepts(self, folder):
        """Whether its frozen install passes."""
        flag = "--immutable" if self.name == "berry" else "--frozen-lockfile"
        return self.run(folder, "install", flag).returncode == 0


def install_managers(home):
    shutil.copytree(LOCKED, home / "tools")
    install = ["npm", "ci", "--ignore-scripts", "--no-bin-links", "--prefer-offline"]
    subprocess.run(install, cwd=home / "tools", check=True)
    modules = home / "tools/node_modules"
    pnpm = [f"--config.store-dir={home}/store", f"--config.cache-dir={home}/cache"]
    commands = {
        "pnpm": ["node", modules / "pnpm/bin/pnpm.cjs", *pnpm],
        "yarn": ["node", modules / "yarn/bin/yarn.js", "--non-interactive"],
        "berry": ["node", modules / "@yarnpkg/cli-dist/bin/yarn.js"],
        # The shortest name is the build for glibc.
        "bun": [min(modules.glob("@oven/*/bin/bun"), key=lambda path: len(str(path)))],
    }
    return {name: Manager(name, command, home) for name, command in commands.items()}
