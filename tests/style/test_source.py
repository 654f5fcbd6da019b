"""Rules for the source that the linters do not have."""

import ast
import re

import pytest
import yaml

from support.pants_repo import CHECKOUT

FOLDERS = ("notation_core", "pants-plugins", "sdkgen", "benchmarks")


def hidden_conditions(source):
    """The lines that choose what to loop over in an expression, or look for a part of a literal."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.For, ast.comprehension)) and isinstance(node.iter, ast.IfExp):
            yield node.iter.lineno
        if isinstance(node, ast.YieldFrom) and isinstance(node.value, ast.IfExp):
            yield node.lineno
        is_search = isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn))
        if is_search and isinstance(node.comparators[0], ast.Constant):
            yield node.lineno


@pytest.mark.parametrize(
    "source", ["for x in xs if c else (): pass", "yield from [x] if c else []", 'word in "&& ||"']
)
def test_a_hidden_condition_is_found(source):
    assert list(hidden_conditions(source)) == [1]


def test_the_source_hides_no_condition():
    files = [path for folder in FOLDERS for path in (CHECKOUT / folder).rglob("*.py")]
    own = [path for path in files if "node_modules" not in path.parts]
    assert [f"{path}:{n}" for path in own for n in hidden_conditions(path.read_bytes())] == []


def test_the_workflow_has_the_oldest_and_the_newest_supported_pants():
    source = (CHECKOUT / "pants-plugins/notation_pants/compat/version.py").read_text()
    supported = re.findall(r"2\.\d+", re.search(r'_SUPPORTED = "(.*)"', source)[1])
    workflow = yaml.safe_load((CHECKOUT / ".github/workflows/pants-versions.yml").read_text())
    versions = workflow["jobs"]["test"]["strategy"]["matrix"]["pants"]
    assert [each.rpartition(".")[0] for each in versions] == [supported[0], supported[-1]]
