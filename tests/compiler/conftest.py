import itertools

import pytest

from support.compiled_app import App, runtime


@pytest.fixture
def build(tmp_path):
    """Makes an app from the text of runtime/a.ts, and any other files."""
    numbers = itertools.count()

    def make(module=None, files=None):
        own = {"runtime/a.ts": runtime(module)} if module else {}
        return App(tmp_path / str(next(numbers)), {**own, **(files or {})})

    return make
