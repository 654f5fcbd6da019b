"""Providers' connections, each checked against the place that state was deployed to."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping

from notation_core.cloud.model.policy import Targets
from notation_core.cloud.model.provider import Provider, Session
from notation_core.cloud.state.model import Identities
from notation_core.shared.errors import NotationError, describe_error


class Sessions:
    def __init__(
        self, providers: Mapping[str, Provider], targets: Targets, remembered: Identities
    ) -> None:
        if unknown := sorted(targets.keys() - providers.keys()):
            raise NotationError(
                f"the target policy names {', '.join(unknown)}, "
                f"but the providers are: {', '.join(providers)}"
            )
        self.identities = dict(remembered)
        self._providers = providers
        self._targets = targets
        self._open: dict[str, Session] = {}
        self._connecting = threading.Lock()

    def __call__(self, name: str) -> Session:
        with self._connecting:
            if name not in self._open:
                self._open[name] = self._connect(name)
            return self._open[name]

    def connect_for(self, resource_types: Iterable[str]) -> None:
        """Connect now to each provider of these types, so that a wrong account stops the run."""
        types = set(resource_types)
        for name, provider in self._providers.items():
            is_used = any(resource.type in types for resource in provider.resources)
            if provider.connect and (is_used or name in self.identities):
                self(name)

    def _connect(self, name: str) -> Session:
        provider = self._providers.get(name)
        if provider is None or provider.connect is None:
            raise NotationError(f"there is no provider named {name} to connect to")
        target = self._targets.get(name, {})
        try:
            session = provider.connect(target)
            identity = dict(session.identity)
        except Exception as error:
            raise NotationError(f"cannot connect to {name}: {describe_error(error)}") from error
        for source, expected in (
            ("the app's target policy asks for", target),
            ("this state was deployed to", self.identities.get(name, {})),
        ):
            for key in sorted(identity.keys() & expected.keys()):
                if identity[key] != expected[key]:
                    raise NotationError(
                        f"{source} the {name} {key} {expected[key]}, but the current settings "
                        f"lead to {identity[key]}. Change them, or use another --env or --state"
                    )
        # Replaced whole, since other threads may be saving it.
        self.identities = {**self.identities, name: identity}
        return session
