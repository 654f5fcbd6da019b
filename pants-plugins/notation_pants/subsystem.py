"""The backend's options."""

from __future__ import annotations

from pants.option.option_types import BoolOption, IntOption, StrListOption, StrOption
from pants.option.subsystem import Subsystem
from pants.util.strutil import softwrap


class NotationSubsystem(Subsystem):
    options_scope = "notation"
    help = "Builds serverless TypeScript apps that are written with Notation."

    evaluation_timeout = IntOption(
        default=120, help="Seconds that evaluating one app's infra may take."
    )
    bundle_timeout = IntOption(
        default=300,
        help="Seconds that bundling one batch of functions, or one group of packages, may take.",
    )
    install_timeout = IntOption(
        default=900, help="Seconds that one install from npm or PyPI may take."
    )
    tailor = BoolOption(
        default=True,
        advanced=True,
        help="Whether `tailor` adds `notation_app` targets, and owners for what apps import.",
    )
    node_search_path = StrListOption(
        default=["<PATH>"],
        help=softwrap(
            """
            Folders in which to look for Node.js 20.11 or later. The first match is used.

            `<PATH>` stands for the folders in the `PATH` variable.
            """
        ),
    )
    python_search_path = StrListOption(
        default=["<PANTS>", "<PATH>"],
        help=softwrap(
            """
            Folders in which to look for Python 3.10 or later, which runs the `notation` command.
            The first match is used.

            `<PANTS>` stands for the folder of the interpreter that runs Pants, and `<PATH>` for
            the folders in the `PATH` variable.
            """
        ),
    )
    install_env_vars = StrListOption(
        default=[
            "HOME",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "NO_PROXY",
            "http_proxy",
            "https_proxy",
            "no_proxy",
            "NODE_EXTRA_CA_CERTS",
            "NPM_CONFIG_REGISTRY",
            "NPM_CONFIG_USERCONFIG",
            "npm_config_registry",
            "SSL_CERT_FILE",
        ],
        advanced=True,
        help=softwrap(
            """
            Variables that installs from npm and PyPI see, as `NAME` or `NAME=value`. `HOME` lets
            npm read `~/.npmrc`.

            Their values are part of each install's cache key, so a remote cache receives them.
            """
        ),
    )
    tools_dir = StrOption(
        default=None,
        advanced=True,
        help=softwrap(
            """
            A folder, relative to the build root, whose `package.json` and `package-lock.json` pin
            other versions of `esbuild`, `typescript` (7 or later) and `@types/node`. By default
            the versions locked in this backend are used.
            """
        ),
    )
    cli_lockfile = StrOption(
        default=None,
        advanced=True,
        help=softwrap(
            """
            A pip requirements file, relative to the build root, that replaces the lock from which
            the `notation` command's PEX is built. It must pin pydantic, jsonschema and boto3
            with all that they need, and moto for `notation dev`. Add what your custom resources
            import.
            """
        ),
    )
    schemas_lockfile = StrOption(
        default=None,
        advanced=True,
        help=softwrap(
            """
            A pip requirements file, relative to the build root, that pins another version of
            `cfn-lint` and nothing else. `resource()` takes AWS's schemas from that package.
            """
        ),
    )


class ReportSubsystem(Subsystem):
    """Apart from `[notation]`, on which every rule depends."""

    options_scope = "notation-report"
    help = "What `pants package` prints about Notation's functions."

    sizes = BoolOption(default=False, help="Whether to show what takes the space in each function.")
