"""Run `python -m benchmarks [TOPIC ...]` and get a Markdown table, the worst ratio first."""

import sys
from importlib import import_module
from pathlib import Path

TOPICS = sorted(p.stem for p in Path(__file__).parent.glob("[a-z]*.py") if p.stem != "harness")


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def markdown(row):
    memory = "" if row.megabytes is None else f"{row.megabytes:.0f}"
    cells = [row.job, duration(row.seconds), row.reference, duration(row.reference_seconds)]
    return "| " + " | ".join([*cells, f"{row.ratio:.3g}", memory, row.note]) + " |"


def main(topics):
    rows = []
    for topic in topics or TOPICS:
        name, _, part = topic.partition(":")  # `svm:fit` runs that function alone
        if name not in TOPICS:
            sys.exit(f"No benchmark {name!r}. There are: {', '.join(TOPICS)}")
        for row in getattr(import_module(f"benchmarks.{name}"), part or "rows")():
            print(markdown(row), file=sys.stderr, flush=True)
            rows.append(row)
    print("| Job | lvqkit | Beside | Its time | Ratio | Peak MB | Note |\n" + "|---" * 7 + "|")
    for row in sorted(rows, key=lambda row: -row.ratio):
        print(markdown(row))


if __name__ == "__main__":
    main(sys.argv[1:])
