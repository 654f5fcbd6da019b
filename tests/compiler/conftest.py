import itertools

import pytest

from support.compiled_app import App, runtime


@pytest.fixture
def build(tmp_path):
    """Makes an app from the text of runtime/a.ts, any other files, and its `env`."""
    numbers = itertools.count()

    def make(module=None, files=None, env=None):
        own = {"runtime/a.ts": runtime(module)} if module else {}
        return App(tmp_path / str(next(numbers)), {**own, **(files or {})}, env)

    return make
