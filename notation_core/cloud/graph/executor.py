"""Runs the nodes of a graph side by side, each once everything that it needs has succeeded."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Generic, TypeVar

from notation_core.cloud.model.errors import ResourceError

Node = TypeVar("Node", bound=Hashable)
Out = TypeVar("Out")

DEFAULT_PARALLELISM = 8
# After Ctrl-C, `pants run` kills its child in three seconds.
_GRACE_SECONDS = 1


@dataclass
class Outcome(Generic[Node, Out]):
    outputs: dict[Node, Out] = field(default_factory=dict)
    failed: dict[Node, ResourceError] = field(default_factory=dict)
    blocked: dict[Node, Node] = field(default_factory=dict)
    """From each node that never started to the failed node that stopped it."""


@dataclass(frozen=True)
class GraphExecutor:
    parallelism: int = DEFAULT_PARALLELISM
    fail_fast: bool = False
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the run is abandoned, so that work can cut its waiting short."""
    on_lingering: Callable[[], object] | None = None
    """Called if work is still running a moment after that."""

    def run(
        self,
        needs: Mapping[Node, Collection[Node]],
        work: Callable[[Node, Mapping[Node, Out]], Out],
    ) -> Outcome[Node, Out]:
        """Call `work` with each node and the outputs of those that it needs.

        A `ResourceError` fails one node. Anything else ends the run, once running work is done.
        """
        outcome: Outcome[Node, Out] = Outcome()
        sorter = TopologicalSorter(needs)
        sorter.prepare()
        ready: deque[Node] = deque()
        running: dict[Future[Out], Node] = {}
        with ThreadPoolExecutor(self.parallelism) as pool:
            try:
                while sorter.is_active():
                    ready.extend(sorter.get_ready())
                    while ready and len(running) < self.parallelism:
                        node = ready.popleft()
                        causes = self._causes(needs[node], outcome)
                        if causes:
                            outcome.blocked[node] = causes[0]
                            sorter.done(node)
                        else:
                            inputs = {other: outcome.outputs[other] for other in needs[node]}
                            running[pool.submit(work, node, inputs)] = node
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        node = running.pop(future)
                        try:
                            outcome.outputs[node] = future.result()
                        except ResourceError as error:
                            outcome.failed[node] = error
                        sorter.done(node)
            except BaseException:
                self.stopping.set()
                if self.on_lingering and wait(running, _GRACE_SECONDS).not_done:
                    self.on_lingering()
                raise
        return outcome

    def _causes(self, needed: Collection[Node], outcome: Outcome[Node, Out]) -> list[Node]:
        causes = [outcome.blocked.get(node, node) for node in needed if node not in outcome.outputs]
        return causes or (list(outcome.failed) if self.fail_fast else [])
