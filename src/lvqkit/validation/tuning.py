"""Choosing parameters by cross-validation inside a training part."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from lvqkit.runtime.parallel import in_task, run_tasks
from lvqkit.validation.data import LabelledData
from lvqkit.validation.grids import Cell, grid_cells, grid_errors, grid_of, grid_parts
from lvqkit.validation.spaces import Stage
from lvqkit.validation.splits import Split, inner_splits


def choose_parameters(
    estimator: Any,
    stages: Sequence[Stage],
    data: LabelledData,
    protocol: str,
    seed: int,
    n_jobs: int | None,
) -> Cell:
    """The values with the fewest inner errors; the estimator's own win a tie.

    Data too small for inner splits keeps the estimator's own values.
    """
    stages = [stage for stage in stages if stage]
    splits = inner_splits(data, protocol, seed) if stages else []
    if not splits:
        return {}

    def count_errors(grid: Stage) -> list[float]:
        parts = grid_parts(estimator, grid)
        counts = run_tasks(
            _count_errors,
            [(part, split) for split in splits for part in parts],
            shared=(estimator, data, protocol),
            n_jobs=n_jobs,
            threads=True,
            label="Tuning",
            resume=not in_task(),  # a task is kept as a whole
        )
        return np.concatenate(counts).reshape(len(splits), -1).sum(axis=0).tolist()

    best = {name: getattr(estimator, name) for stage in stages for name in stage}
    fewest = count_errors(grid_of(best))[0]
    for stage in stages:
        grid = grid_of(best) | stage
        if len(stage) == 1:  # the value held so far has been tried
            grid |= {name: [v for v in values if v != best[name]] for name, values in stage.items()}
        cells = grid_cells(grid)
        for cell, errors in zip(cells, count_errors(grid) if cells else [], strict=True):
            if errors < fewest:
                best, fewest = cell, errors
    return best


def _count_errors(
    task: tuple[Stage, Split], estimator: Any, data: LabelledData, protocol: str
) -> list[float]:
    grid, split = task
    outcomes = grid_errors(estimator, grid, data, protocol, split, with_training=False)
    return [  # a fit that failed or stopped at its cap is never chosen
        round(outcome["test_error"] * len(split.test)) if outcome.get("converged") else inf
        for outcome in outcomes
    ]
