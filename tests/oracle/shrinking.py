"""Makes an app smaller for as long as it still goes wrong in the same way."""

from dataclasses import replace


def shrink(app, still_fails):
    """Tries the later statements first, since they may be all that needs the earlier ones."""
    while True:
        before = app
        for path in reversed([module.path for module in app.modules]):
            app = _without_statements(app, path, still_fails)
            app = _with_plainer_imports(app, path, still_fails)
        if app == before:
            return app


def _module(app, path):
    return next(module for module in app.modules if module.path == path)


def _without_statements(app, path, still_fails):
    count = len(_module(app, path).statements)
    for span in (slice(0, count), *(slice(at, at + 1) for at in reversed(range(count)))):
        module = _module(app, path)
        statements = module.statements[: span.start] + module.statements[span.stop :]
        smaller = app.with_module(replace(module, statements=statements))
        if smaller != app and still_fails(smaller):
            app = smaller
    return app


def _with_plainer_imports(app, path, still_fails):
    for other in _module(app, path).imports:
        module = _module(app, path)
        others = {each: style for each, style in module.imports.items() if each != other}
        for imports in (others, {**module.imports, other: "named"}):
            smaller = app.with_module(replace(module, imports=imports))
            if smaller != app and still_fails(smaller):
                app = smaller
                break
    return app
