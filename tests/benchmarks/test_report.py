"""The benchmark's arithmetic, verdicts and guards. The numbers here are made up."""

import sys
from xml.etree import ElementTree

import pytest

from benchmarks import report
from benchmarks.generator import App
from benchmarks.measure import BenchmarkError, Sample, Series, measure, require_bundles, run

MIB = report.MIB


def series(*seconds):
    return Series(tuple(Sample(each, int(each * MIB)) for each in seconds))


CASES = {
    "cdk": series(100),
    "cdk_without_npx": series(40),
    "floor": series(10),
    "cold": series(19, 90, 20),
    "fresh_ci": series(50),
    "edited": series(1),
    "unchanged": series(1),
}


def test_the_comparison_gives_medians_and_says_where_we_fall_short():
    text = report.comparison(200, CASES)
    assert "| Notation, cold | 20.0 s | 3, from 19.0 s to 90.0 s | 90 MiB |" in text
    assert "| Notation, cold | 5.0x | 4x, met | 2.0x |" in text
    assert "| Notation, fresh CI machine | 2.0x | 4x, **missed** | 0.8x |" in text
    assert "| Notation, nothing changed | 100.0x | 120x, **missed** | 40.0x |" in text
    assert "takes 2.0x the one esbuild call. The aim of at most 1.5x is **missed**" in text


def test_bars_are_in_proportion():
    svg = ElementTree.fromstring(report.chart(200, CASES))
    _, *bars = (float(shape.get("width")) for shape in svg if shape.tag.endswith("rect"))
    assert [round(100 * bar / bars[0]) for bar in bars] == [100, 40, 10, 20, 50, 1, 1]


def test_scaling_judges_time_memory_and_the_daemons_limit():
    text = report.scaling(
        report.ColdBuild(20, 10, 500 * MIB), report.ColdBuild(200, 130, 5000 * MIB)
    )
    assert "| 13.0x | at most 12x, **missed** |" in text
    assert "| 10.0x | at most 12x, met |" in text
    assert "4,096 MiB: **missed**" in text


def test_a_steady_leak_is_a_miss_and_one_spike_is_not():
    climbing, one_jump = [(400 + n) * MIB for n in range(50)], [400 * MIB] * 49 + [900 * MIB]
    assert "**missed**" in report.memory_over_edits(200, climbing, climbing)
    assert "**missed**" not in report.memory_over_edits(200, one_jump, climbing)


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
    require_bundles(tmp_path.iterdir(), "old", 1)
    with pytest.raises(BenchmarkError, match="found 0"):
        require_bundles(tmp_path.iterdir(), "new", 1)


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
