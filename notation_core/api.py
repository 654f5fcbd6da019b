"""The Python API for providers, custom resources, hooks and policies."""

from notation_core.assembly.expansion import App, ResourceGroup
from notation_core.assembly.infra import Construct, Infra, define_infra
from notation_core.assembly.settings import ConstructRef, Grant, HandlerRef, Input, OfType, Settings
from notation_core.environments.contract import EnvContract, EnvError, parse_env, to_entries
from notation_core.environments.environment import Environment
from notation_core.environments.hooks import Boundary, CheckoutHooks, HookContext, Hooks
from notation_core.environments.selection import CiBuild, Policy
from notation_core.extension.catalog import Extension
from notation_core.graph.definitions import Definition, is_definition, ref
from notation_core.graph.values import (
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
from notation_core.resources.consequences import Consequence, DataLoss, Gap
from notation_core.resources.context import Context, Derivation
from notation_core.resources.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.resources.provider import Provider
from notation_core.resources.schema import computed, derived, param
from notation_core.resources.types import Fields, Found, ResourceType, define_resource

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
