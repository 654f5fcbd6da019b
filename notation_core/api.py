"""The Python API for providers, custom resources, hooks and policies."""

from notation_core.cloud.model.catalog import Extension
from notation_core.cloud.model.consequences import Consequence, DataLoss, Gap
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.contract import EnvContract, EnvError, parse_env, to_entries
from notation_core.cloud.model.definitions import Definition, is_definition, ref
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.hooks import Boundary, CheckoutHooks, HookContext, Hooks
from notation_core.cloud.model.infra import Construct, Infra, define_infra
from notation_core.cloud.model.policy import CiBuild, Policy
from notation_core.cloud.model.provider import Provider
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.settings import (
    ConstructRef,
    Grant,
    HandlerRef,
    Input,
    OfType,
    Settings,
)
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.model.values import (
    UNKNOWN,
    Concat,
    Deferred,
    EnvRef,
    FunctionCode,
    Output,
    Ref,
    Value,
    is_known,
)

__all__ = [
    "UNKNOWN",
    "App",
    "Boundary",
    "CheckoutHooks",
    "CiBuild",
    "Concat",
    "Consequence",
    "Construct",
    "ConstructRef",
    "Context",
    "DataLoss",
    "Deferred",
    "Definition",
    "Derivation",
    "EnvContract",
    "EnvError",
    "EnvRef",
    "Environment",
    "Extension",
    "Fields",
    "Found",
    "FunctionCode",
    "Gap",
    "Grant",
    "HandlerRef",
    "HookContext",
    "Hooks",
    "Infra",
    "Input",
    "OfType",
    "Output",
    "Policy",
    "Provider",
    "Ref",
    "ResourceError",
    "ResourceExistsError",
    "ResourceGroup",
    "ResourceNotFoundError",
    "ResourceOperationPendingError",
    "ResourceType",
    "Settings",
    "Value",
    "computed",
    "define_infra",
    "define_resource",
    "derived",
    "is_definition",
    "is_known",
    "param",
    "parse_env",
    "ref",
    "to_entries",
]
