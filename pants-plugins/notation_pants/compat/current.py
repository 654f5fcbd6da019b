"""Where Pants 2.25 and later keep the rules that the backend calls."""

from __future__ import annotations

from collections.abc import Iterable

from pants.core.goals.package import environment_aware_package
from pants.core.util_rules.external_tool import download_external_tool
from pants.core.util_rules.source_files import determine_source_files
from pants.engine.fs import CreateDigest, Digest, DigestContents, FileContent
from pants.engine.internals import native_engine
from pants.engine.internals.build_files import parse_address_family
from pants.engine.internals.graph import (
    filter_targets,
    find_all_targets,
    find_all_unexpanded_targets,
    find_owners,
    hydrate_sources,
    resolve_dependencies,
    resolve_source_paths,
    resolve_target,
    resolve_target_parametrizations,
    resolve_targets,
    resolve_unexpanded_targets,
    resolve_unparsed_address_inputs,
    transitive_targets,
)
from pants.engine.intrinsics import (
    add_prefix,
    create_digest,
    digest_subset_to_digest,
    digest_to_snapshot,
    execute_process,
    get_digest_contents,
    get_digest_entries,
    merge_digests,
    path_globs_to_digest,
    path_globs_to_paths,
    remove_prefix,
    run_interactive_process,
)
from pants.engine.rules import concurrently, goal_rule, implicitly, rule

from notation_pants.compat.version import VERSION

if VERSION < (2, 29):
    from pants.engine.internals.platform_rules import (
        environment_vars_subset as environment_vars_rule,
    )
else:
    from pants.core.util_rules.env_vars import environment_vars_subset as environment_vars_rule


# Pants's rules of these names are memoized wrappers around the same two calls.
async def read_unretained(digest: Digest) -> DigestContents:
    return await native_engine.get_digest_contents(digest)


async def store_unretained(files: Iterable[FileContent]) -> Digest:
    return await native_engine.create_digest(CreateDigest(files))
