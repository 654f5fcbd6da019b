"""The benchmark's arithmetic, verdicts and guards. The numbers here are made up."""

import sys
from xml.etree import ElementTree

import pytest

from benchmarks import report
from benchmarks.generator import App
from benchmarks.measure import (
    BenchmarkError,
    Sample,
    Series,
    handler_mark,
    measure,
    require_bundles,
    run,
)
from benchmarks.results import Results

MIB = report.MIB


def series(*seconds):
    return Series(tuple(Sample(each, int(each * MIB)) for each in seconds))


RIVALS = {
    "cdk": series(100),
    "cdk_varied": series(150),
    "serverless": series(80),
    "serverless_varied": series(160),
    "floor": series(10),
    "floor_varied": series(30),
}
TIMES = {
    "cold": series(19, 90, 20),
    "shared": series(25),
    "edited": series(2),
    "unchanged": series(1),
    "varied": series(120),
}


def rows(times=None, **sizes):
    return report.version(200, Results("9.9", {**TIMES, **(times or {})}, sizes), RIVALS)


def test_the_table_gives_medians_and_says_where_we_fall_short():
    text = rows(zips=26e6)
    assert "| Cold | 20.0 s (19.0 s to 90.0 s) | 5.0x CDK's speed | 2.5x, met |" in text
    assert "| Shared module edited | 25.0 s | 4.0x CDK's speed | 5x, **missed** |" in text
    assert "| 1.2x CDK's speed | 1.5x, **missed** |" in text
    assert "| 26.0 MB |  | 25 MB, **missed** |" in text


def test_a_part_that_was_not_run_has_no_row_and_no_verdict():
    text = report.version(200, Results("9.9", {"cold": series(20)}), {})
    assert text.splitlines()[2] == "| Cold | 20.0 s |  |  |"
    assert "edited" not in text


@pytest.mark.parametrize(("seconds", "verdict"), [(15, "met"), (16, "**missed**")])
def test_a_fresh_machine_may_take_the_start_up_and_half_of_cold(seconds, verdict):
    text = rows({"start": series(5), "fresh_ci": series(seconds), "deferred": series(6)})
    assert f"| start-up + {seconds - 5}.0 s | start-up + 10.0 s, {verdict} |" in text


def test_a_large_app_is_judged_against_the_small_one_and_against_no_change():
    large = {"large_cold": series(240), "large_unchanged": series(4), "large_edited": series(6)}
    text = rows(large, large_daemon=5000 * MIB)
    assert "| 12.0x cold | 11x, **missed** |" in text
    assert "| 1.5x nothing changed | 2x, met |" in text
    assert "4,096 MiB, **missed**" in text


def test_bars_are_in_proportion():
    svg = ElementTree.fromstring(report.chart(200, Results("9.9", TIMES), RIVALS))
    _, *bars = (float(shape.get("width")) for shape in svg if shape.tag.endswith("rect"))
    assert [round(100 * bar / bars[0]) for bar in bars] == [100, 80, 10, 20, 25, 2, 1]


def test_publishing_replaces_one_section_only():
    page = "<!-- a:start -->old<!-- a:end -->\nprose\n<!-- b:start -->kept<!-- b:end -->"
    assert report.replace_section(page, "a", r"\1") == page.replace("old", "\n\\1\n")
    with pytest.raises(BenchmarkError, match="c:start"):
        report.replace_section(page, "c", "")


def test_memory_counts_grandchildren(tmp_path):
    child = "import time; held = b'x' * (200 << 20); time.sleep(1.5)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert measure(lambda: run([sys.executable, "-c", parent], tmp_path)).peak_bytes > 200 * MIB


def test_a_stale_bundle_is_not_timed(tmp_path):
    (tmp_path / "index.mjs").write_text(App(1, "old").plain_files()["runtime/fn0.ts"])
    require_bundles(tmp_path.iterdir(), handler_mark("old"), 1)
    with pytest.raises(BenchmarkError, match="found 0"):
        require_bundles(tmp_path.iterdir(), handler_mark("new"), 1)


@pytest.mark.parametrize("flavour", [App.notation_files, App.plain_files])
def test_the_app_has_the_stated_mix_and_no_module_in_common_with_another(flavour):
    one, other = (flavour(App(200, salt)) for salt in ("one", "other"))
    handlers = [text for name, text in one.items() if name.startswith("runtime/")]
    imports = ["../lib/shared", "zod", "@aws-sdk/client-sqs"]
    assert [sum(f'from "{name}"' in text for text in handlers) for name in imports] == [
        200,
        100,
        50,
    ]
    assert not [name for name in one if name.endswith(".ts") and one[name] == other[name]]


def test_in_the_varied_app_hardly_two_functions_take_the_same_names():
    functions = App(200, "salt", is_varied=True).functions
    assert len({frozenset(each.helpers) for each in functions}) >= 175
    assert len({frozenset(each.other_commands) for each in functions}) >= 30
