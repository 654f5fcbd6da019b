"""The reconciler: compares an assembly with state and the cloud, and applies the difference."""

from notation_core.cloud.deploy.deployment import Deployment

__all__ = ["Deployment"]
