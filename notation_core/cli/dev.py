"""`notation dev`."""

from __future__ import annotations

import argparse
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from types import FrameType

from notation_core.cli import options
from notation_core.cloud.assembly.format import load_assembly
from notation_core.cloud.dev.builds import FolderBuilds, PantsBuilds
from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.functions import Host
from notation_core.cloud.dev.reaper import Reaper
from notation_core.shared.diagnostics import AppError
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.run import RunContext

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        default=RunContext.of_this_process().assembly or None,
        help="an app's output folder; under `pants run`, the app, rebuilt as it changes",
    )
    parser.add_argument(
        "--port",
        metavar="N",
        type=_port,
        default=3000,
        help="the port of the first API; 0 picks a free one (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="a name besides localhost under which APIs may be reached, as through a tunnel",
    )
    parser.add_argument(
        "--inspect",
        metavar="FUNCTION",
        help="let a debugger attach to the function with this ID, which then has no time limit",
    )
    parser.add_argument(
        "--inspect-port",
        metavar="N",
        type=_port,
        default=9229,
        help="the debugger's port; 0 picks a free one (default: %(default)s)",
    )
    options.add_env_source(parser)


def run(args: argparse.Namespace) -> int:
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt_once)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        _serve(args, cleanup)
    return 0


def _serve(args: argparse.Namespace, cleanup: ExitStack) -> None:
    assembly, console = options.assembly_of(args), Console(sys.stdout)
    node = RunContext.of_this_process().node or shutil.which("node")
    if node is None:
        raise NotationError("dev runs functions in Node, and there is no `node` on the PATH")
    if find_spec("moto") is None:
        raise NotationError("dev needs moto: pip install 'notation-pants[dev]'")
    env_source = options.env_source_of(args)

    # Before moto loads, so that Pants writes the app's types meanwhile.
    builds = _builds(assembly.folder, console)
    cleanup.callback(builds.stop)
    scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="notation-dev-")))
    _link_installed_packages(scratch)

    from notation_core.cloud.dev.running_app import RunningApp

    host = Host(node, console, Reaper(), args.inspect, args.inspect_port)
    app = RunningApp(scratch, host, args.port, args.allow_host, env_source)
    cleanup.callback(app.stop)
    if not assembly.is_bare:
        app.load(assembly)
    while True:
        app.scheduler.tick()
        if folder := builds.next():
            try:
                app.load(load_assembly(folder))
            except (NotationError, AppError) as error:
                console.say("dev", f"error: {error}\nThe last good version is still running.")


def _builds(folder: Path, console: Console) -> FolderBuilds | PantsBuilds:
    pants = RunContext.of_this_process()
    if pants.builds_log and folder == Path(pants.assembly):
        return PantsBuilds(Path(pants.build_root), pants.builds_log, console)
    return FolderBuilds(folder)


def _link_installed_packages(scratch: Path) -> None:
    """Lets a bundle import its externals, which on AWS come from the runtime or a layer."""
    app = RunContext.of_this_process().app_folder
    for folder in (app.resolve(), *app.resolve().parents):
        if (folder / "node_modules").is_dir():
            (scratch / "node_modules").symlink_to(folder / "node_modules")
            return


def _interrupt_once(_number: int, _frame: FrameType | None) -> None:
    """Ctrl-C can arrive twice, from the terminal and from Pants, and must not stop the clean-up."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
