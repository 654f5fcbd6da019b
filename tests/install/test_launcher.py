"""./pants, with small scripts in place of the interpreters and installers that it looks for."""

import os
import shutil
import signal
import subprocess

import pytest

from support.pants_repo import CHECKOUT

LAUNCHER = str(CHECKOUT / "pants")
UTILITIES = ("cksum", "cut", "dirname", "ln", "mkdir", "mktemp", "rm", "sleep")

# Passes for Python 3.9, then starts to make a virtual environment and never finishes.
STALLING_PYTHON = """
[ "$1" = -c ] && echo "$0" && exit
mkdir -p "$3/bin"
echo stalled
sleep 600
"""


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def bare_machine(tmp_path):
    """The variables of a machine that has an empty home folder and no Python."""
    (tmp_path / "bin").mkdir()
    for name in UTILITIES:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return {"HOME": str(tmp_path), "PATH": str(tmp_path / "bin")}


def cache_entries(home):
    return list((home / ".cache/notation").iterdir())


def start_and_interrupt(env, signal_number):
    with subprocess.Popen(
        [LAUNCHER, "--version"], env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as launcher:
        assert "stalled\n" in launcher.stderr
        os.killpg(launcher.pid, signal_number)
    assert launcher.returncode != 0


def test_says_what_to_install_when_there_is_no_python(bare_machine, tmp_path):
    done = subprocess.run([LAUNCHER, "--version"], env=bare_machine, capture_output=True, text=True)

    assert done.returncode == 1
    assert "Install Python 3.9, or one of uv" in done.stderr
    assert cache_entries(tmp_path) == []


def test_an_interrupted_install_is_removed(bare_machine, tmp_path):
    write_script(tmp_path / "bin/python3.9", STALLING_PYTHON)

    start_and_interrupt(bare_machine, signal.SIGTERM)

    assert cache_entries(tmp_path) == []


def test_a_killed_install_is_started_again(bare_machine, tmp_path):
    write_script(tmp_path / "bin/python3.9", STALLING_PYTHON)

    start_and_interrupt(bare_machine, signal.SIGKILL)
    start_and_interrupt(bare_machine, signal.SIGKILL)

    assert [entry.is_symlink() for entry in cache_entries(tmp_path)] == [False, False]


def test_a_failed_install_is_removed(bare_machine, tmp_path):
    write_script(tmp_path / "bin/python3.9", '[ "$1" = -c ] && echo "$0" || exit 7')

    done = subprocess.run([LAUNCHER, "--version"], env=bare_machine, capture_output=True)

    assert done.returncode == 7
    assert cache_entries(tmp_path) == []


def test_tries_the_next_installer_when_one_fails(bare_machine, tmp_path):
    python = write_script(tmp_path / "python", STALLING_PYTHON)
    write_script(tmp_path / "bin/micromamba", "exit 1")
    write_script(
        tmp_path / "bin/pyenv",
        f'bin=$HOME/.pyenv/versions/3.9.1/bin; mkdir -p "$bin"; ln -s "{python}" "$bin/python"',
    )

    start_and_interrupt(bare_machine, signal.SIGTERM)

    assert cache_entries(tmp_path) == []


def test_runs_pants_bin_with_the_same_arguments(tmp_path):
    other = write_script(tmp_path / "other", 'printf "%s\\n" "$PANTS_VERSION" "$@"; exit 3')
    env = {**os.environ, "PANTS_BIN": other, "PANTS_VERSION": "2.33.0"}

    done = subprocess.run([LAUNCHER, "list", "a b::"], env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (3, "2.33.0\nlist\na b::\n")
