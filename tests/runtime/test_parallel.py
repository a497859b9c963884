import os
import sys
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from lvqkit import InputError, cluster, resumable
from lvqkit.runtime.parallel import run_tasks, worker_count
from lvqkit.runtime.seeds import task_seed


def what_a_task_sees(item, offset):
    threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return item + offset, worker_count(2), threads


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_results_keep_their_order_and_each_task_has_one_thread(n_jobs):
    results = run_tasks(what_a_task_sees, range(9), shared=(10,), n_jobs=n_jobs, threads=True)
    assert results == [(10 + item, 1, {1}) for item in range(9)]


def test_small_work_goes_to_processes_only_once_it_has_taken_a_while(monkeypatch):
    def where(seconds):
        time.sleep(seconds)
        return os.getpid()

    monkeypatch.setattr("lvqkit.runtime.parallel._SECONDS_TO_START_PROCESSES", 1)
    first, *rest = run_tasks(where, [1.1, 0, 0], n_jobs=2, small=True)
    assert first == os.getpid() and first not in rest


class Tripping:
    """Multiplies, and is interrupted once, at item 3."""

    def __init__(self):
        self.calls = []

    def multiply(self, item, factors):
        self.calls.append(item)
        if self.calls == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return item * factors.sum()

    def run(self, folder, factors):
        with resumable(folder):
            return run_tasks(self.multiply, range(5), shared=(factors,), n_jobs=1, resume=True)


@pytest.mark.parametrize(("factor", "done_again"), [(1, [3, 4]), (2, [0, 1, 2, 3, 4])])
def test_finished_tasks_are_reused_only_for_the_same_data(tmp_path, factor, done_again):
    work = Tripping()
    with pytest.raises(KeyboardInterrupt):
        work.run(tmp_path / "work", np.array([1]))
    assert work.run(tmp_path / "work", np.array([factor])) == [factor * n for n in range(5)]
    assert work.calls[4:] == done_again
    assert not (tmp_path / "work").exists()


def test_a_damaged_checkpoint_is_done_again(tmp_path):
    work = Tripping()
    with pytest.raises(KeyboardInterrupt):
        work.run(tmp_path, np.array([1]))
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert work.run(tmp_path, np.array([1])) == [0, 1, 2, 3, 4]
    assert work.calls[4:] == [0, 1, 2, 3, 4]


def test_a_users_files_in_the_folder_are_left_alone(tmp_path):
    (tmp_path / "network.checkpoint").write_text("mine")
    with resumable(tmp_path):
        run_tasks(abs, [1, 2], n_jobs=1, resume=True)
    assert [path.name for path in tmp_path.iterdir()] == ["network.checkpoint"]


def test_every_task_has_a_seed_of_its_own():
    paths = [(seed, name, n) for seed in (0, 1) for name in ("a", "b") for n in range(50)]
    assert len({task_seed(*path) for path in paths}) == len(paths)


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), cluster("127.0.0.1:1"):
        pass
