"""Gives a resource type the app's tags. Tags that others have put on it stay as they are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.schema import param
from notation_core.cloud.model.types import Fields, ResourceType, Returned
from notation_core.cloud.providers.aws.ownership import owner_tags

TAGS = "tags"


def all_tags(values: Fields, context: Context) -> dict[str, str]:
    """For a create. Some accounts refuse a resource that does not come with its tags."""
    return {**(values.get(TAGS) or {}), **owner_tags(context)}


def with_tags(
    resource: ResourceType,
    *,
    read: Callable[[Fields, Context], Mapping[str, str]],
    add: Callable[[Fields, dict[str, str], Context], object],
    remove: Callable[[Fields, list[str], Context], object],
) -> ResourceType:
    """Each function is given the resource's key, and perhaps its other fields."""

    def read_too(key: Fields, context: Context) -> Mapping[str, Any]:
        assert resource.read
        fields = dict(resource.read(key, context))
        if ours := context.recorded.get(TAGS):
            fields[TAGS] = {name: text for name, text in read(key, context).items() if name in ours}
        return fields

    def update_too(
        key: Fields, patch: Fields, params: Fields, state: Fields, context: Context
    ) -> Returned:
        returned = None
        if resource.update and patch.keys() != {TAGS}:
            rest = {name: value for name, value in patch.items() if name != TAGS}
            returned = resource.update(key, rest, params, state, context)
        if TAGS in patch:
            wanted = params[TAGS] or {}
            if wanted:
                add(key, wanted, context)
            if gone := sorted((state.get(TAGS) or {}).keys() - wanted.keys()):
                remove(key, gone, context)
        return returned

    return replace(
        resource,
        schema=MappingProxyType({**resource.schema, TAGS: param(dict[str, str], optional=True)}),
        read=read_too,
        update=update_too,
        claim=lambda values, context: add(values, all_tags(values, context), context),
    )
