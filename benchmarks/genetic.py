"""GA-OLVQ1 at the paper's size, beside the matrix products that its individuals need.

`genetic:paper` runs all 200 generations in a process of its own, and takes some minutes.
"""

import sys
from functools import partial

from threadpoolctl import threadpool_limits

import lvqkit
from benchmarks.harness import Row, best_times, matrix_product, paper_sized, run_process
from lvqkit.runtime.cluster import current_client

POPULATION, STEPS, PROTOTYPES = 128, 10_000, 500


def search(generations, **options):
    model = lvqkit.GAOLVQ1(
        PROTOTYPES, population=POPULATION, generations=generations, n_steps=STEPS, random_state=0
    )
    return partial(model.set_params(**options).fit, *paper_sized())


def floor(generations):
    """Half the one-thread time of one training's and one scoring's product for each individual."""
    with threadpool_limits(1):
        (seconds,) = best_times(matrix_product(STEPS + 6400, PROTOTYPES, 315), repeats=40)
    return seconds * POPULATION * generations / 2


def generations():
    search(1, population=4)()
    for racing in (False, True):
        (ours,) = best_times(search(10, n_jobs=2, racing=racing), repeats=1, warm_up=False)
        yield Row(f"GA-OLVQ1, 10 generations, racing={racing}", ours, "floor", floor(10))


def workers():
    from distributed import LocalCluster

    search(1, population=4)()
    one, two = best_times(search(4, n_jobs=1), search(4, n_jobs=2), repeats=1, warm_up=False)
    yield Row("GA-OLVQ1, 4 generations, two jobs", two, "one job", one)
    times = []
    for count in (1, 2):
        with (
            LocalCluster(
                n_workers=count, threads_per_worker=1, host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
            ) as dask,
            lvqkit.cluster(dask.scheduler_address),
        ):  # fmt: skip
            current_client.get().wait_for_workers(count)
            search(1, population=32)()
            times += best_times(search(4), repeats=1, warm_up=False)
    yield Row("GA-OLVQ1, 4 generations, two Dask workers", times[1], "one worker", times[0])


def paper():
    code = "from benchmarks.genetic import search; search(200, n_jobs=2)()"
    seconds, megabytes = run_process(sys.executable, "-c", code)
    yield Row(
        "GA-OLVQ1, all 200 generations, whole process", seconds, "floor", floor(200), megabytes
    )


def rows():
    yield from generations()
    yield from workers()
