"""The `notation` command, killed by SIGKILL at one call: `killed_deploy.py EVENT ARGUMENTS...`."""

import os
import signal
import sys

import botocore.handlers

from notation_core.cli import main

if __name__ == "__main__":
    event, *arguments = sys.argv[1:]
    botocore.handlers.BUILTIN_HANDLERS.append(
        (event, lambda **_: os.kill(os.getpid(), signal.SIGKILL))
    )
    sys.exit(main(arguments))
