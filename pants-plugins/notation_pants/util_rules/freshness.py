"""Makes each command see an app's files as they are, whatever Pants's watcher has heard.

The watcher misses the files under a folder that is moved away and replaced, and can run many
seconds behind. So each folder that a rule lists is compared with the disk before every command.
"""

from __future__ import annotations

import functools

from pants.base.build_environment import get_buildroot
from pants.engine.internals.scheduler import Scheduler

from notation_core.builder.resolution.stamps import FolderStamps
from notation_pants.compat.hooks import before_each_command, before_each_loop

# So many changes delay the watcher, also for files that no app has read yet.
_BURST = 100


@functools.cache
def _stamps() -> FolderStamps:
    return FolderStamps(get_buildroot())


def keep_fresh(folder: str) -> None:
    _stamps().add(folder)


def catch_up(scheduler: Scheduler) -> None:
    changes = _stamps().take_changes()
    if changes.has_replaced_folder or len(changes.paths) > _BURST:
        _stamps().forget_earlier_reads()
        scheduler.invalidate_all_files()
    elif changes.paths:
        # Pants cannot take a name that is not UTF-8, and never read such a file.
        scheduler.invalidate_files({path for path in changes.paths if _is_utf8(path)})


def _catch_up_with_moves(scheduler: Scheduler) -> None:
    """A loop hears of other changes in the end, and would run twice if it were told again."""
    if _stamps().has_replaced_folder():
        catch_up(scheduler)


def _is_utf8(path: str) -> bool:
    return path.encode(errors="replace").decode() == path


before_each_command(catch_up)
before_each_loop(_catch_up_with_moves)
