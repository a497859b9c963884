"""Whole commands, each beside a Python that only imports the libraries that it needs.

`predict` is in `files`, `features` in `features`, and `train`, `detect` and `score` in `detection`.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from sklearn.datasets import load_iris

from benchmarks.harness import DATA, Row, run_process
from lvqkit.datasets import simulate_driving

EVERYTHING = "matplotlib.figure, numba, pandas, sklearn.model_selection, typer"


def least(repeats, *command, cwd):
    return min(run_process(sys.executable, *command, cwd=cwd) for _ in range(repeats))


def rows():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, LVQKIT_CACHE="off"):
        load_iris(as_frame=True).frame.to_csv(Path(folder, "iris.csv"), index=False)
        simulate_driving(Path(folder, "drives"))
        for name in ("study.toml", "recordings.csv"):
            Path(folder, "drives", name).unlink()

        def row(job, libraries, *arguments, repeats=1):
            floor, _ = least(3, "-c", f"import {libraries}", cwd=folder)
            seconds, megabytes = least(repeats, "-m", "lvqkit", *arguments, cwd=folder)
            return Row(f"lvqkit {job}", seconds, "importing its libraries", floor, megabytes)

        yield row("--help", "typer", "--help", repeats=9)
        yield row("init, 9 recordings", "edfio, pandas, typer", "init", "drives")
        eyes = DATA / "eyes" / "study.toml"
        yield row("check, eyes", "edfio, numba, pandas, typer", "check", eyes, repeats=2)
        for command in ("compare", "scan", "relevance", "train"):
            for name, source in ("iris", ["iris.csv", "--label", "target"]), ("eyes", [eyes]):
                arguments = command, *source, "--quiet", "--out", f"{command}-{name}"
                yield row(
                    f"{command}, {name}", EVERYTHING, *arguments, repeats=1 + (name == "iris")
                )
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(Path(folder, "compiled"))):
            yield row("demo, compiling included", EVERYTHING, "demo", "--quiet")
