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
        yield registry
