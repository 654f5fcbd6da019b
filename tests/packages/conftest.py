import pytest

from support.registry import serve_registry


@pytest.fixture(scope="session")
def registry():
    with serve_registry() as registry:
        for version in ("1.0.0", "2.0.0"):
            registry.publish("leaf", version)
            registry.publish("solo", version)
        registry.publish("@acme/old", "1.0.0", dependencies={"leaf": "1"})
        registry.publish("plugin", "1.0.0", peerDependencies={"leaf": "*"})
        drivers = {name: {"optional": True} for name in ("solo", "unwanted")}
        registry.publish("driven", "1.0.0", peerDependenciesMeta=drivers)
        machines = {
            "fast-linux-x64": {"os": ["linux"], "cpu": ["x64"]},
            "fast-linux-arm64": {"os": ["linux"], "cpu": ["arm64"]},
            "fast-elsewhere": {"os": ["!linux"]},
        }
        for name, limits in machines.items():
            registry.publish(name, "1.0.0", **limits)
        registry.publish("fast", "1.0.0", optionalDependencies=dict.fromkeys(machines, "1.0.0"))
        inner = {"name": "inner", "version": "1.0.0"}
        files = {
            "node_modules/inner/package.json": str(inner).replace("'", '"'),
            "node_modules/inner/index.js": "module.exports = 'bundled';",
        }
        registry.publish(
            "outer", "1.0.0", files, dependencies={"inner": "1"}, bundleDependencies=["inner"]
        )
        registry.publish("inner", "1.0.0")
        for version in ("1.0.0", "1.1.0", "2.0.0"):
            for name in ("forced", "nested", "patched", "host"):
                registry.publish(name, version)
        registry.publish("addon", "1.0.0", peerDependencies={"host": "*"})
        # It leaves the peer to whatever depends on it.
        registry.publish(
            "kit", "1.0.0", dependencies={"addon": "1"}, peerDependencies={"host": "*"}
        )
        registry.publish("suite", "1.0.0", dependencies={"kit": "1", "host": "1.0.0"})
        registry.publish("ping", "1.0.0", peerDependencies={"pong": "1", "host": "*"})
        registry.publish("pong", "1.0.0", peerDependencies={"ping": "1"})
        ranges = dict.fromkeys(["forced", "nested", "patched"], "^1.0.0")
        registry.publish("bossed", "1.0.0", dependencies=ranges)
        registry.publish("forgetful", "1.0.0", alsoImports={"solo": ""})
        registry.publish("resolve", "1.22.0")
        registry.publish("node-gyp", "1.0.0")
        registry.publish("compiled", "1.0.0", scripts={"install": "echo node-gyp"})
        yield registry
