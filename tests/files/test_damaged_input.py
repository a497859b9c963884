import os
import subprocess
import sys
from pathlib import Path


def test_damaged_files_are_read_or_refused_in_bounded_time_and_memory(tmp_path):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.files.damage", str(tmp_path), "80"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert finished.returncode == 0, finished.stderr[-3000:]
    read, tried = map(int, finished.stdout.split())
    assert 0.1 * tried < read < 0.9 * tried
