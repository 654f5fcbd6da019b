"""Judges many generated apps: `PYTHONPATH=tests python -m oracle.hunt FIRST_SEED COUNT`."""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from oracle.comparison import judge
from oracle.generator import generate
from oracle.shrinking import shrink


def smallest_example(seed, verdict):
    app = shrink(generate(seed), lambda smaller: judge(smaller).kind == verdict.kind)
    shown = {path: text for path, text in app.files().items() if not path.startswith("infra/")}
    listing = "".join(f"--- {path}\n{text.strip()}\n" for path, text in shown.items())
    return f"=== seed {seed}: {verdict.kind}\n{listing}--- {judge(app).detail}\n"


def verdict_of(seed):
    return judge(generate(seed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--shrink", type=int, default=3, help="how many differences to shrink")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    counts, differences = Counter(), []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for seed, verdict in zip(seeds, pool.map(verdict_of, seeds)):
            counts[verdict.kind] += 1
            if verdict.kind != "same":
                print(
                    f"{seed} {verdict.kind}: {' '.join(verdict.detail.split())[:300]}", flush=True
                )
            if verdict.is_difference:
                differences.append((seed, verdict))
        print(dict(counts), flush=True)
        chosen = differences[: options.shrink]
        for example in pool.map(smallest_example, *zip(*chosen)) if chosen else ():
            print(example, flush=True)
    raise SystemExit(bool(differences))


if __name__ == "__main__":
    main()
