"""Seeds that depend on what a task is, never on where or when it runs."""

from zlib import crc32

import numpy as np

RandomStateLike = int | np.random.RandomState | np.random.Generator | None


def task_seed(seed: int, *path: int | str) -> int:
    """The seed of the task that `path` names, such as `task_seed(0, "holdout", 3, "grlvq")`."""
    key = tuple(crc32(part.encode()) if isinstance(part, str) else int(part) for part in path)
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])


def as_seed(random_state: RandomStateLike) -> int:
    """An integer seed from a `random_state`. None follows NumPy's global seed, as scikit-learn."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None:
        return int(np.random.randint(2**31 - 1))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise ValueError(
            "random_state must be None, an integer of at least 0 or a NumPy generator; "
            f"got {random_state!r}."
        )
    return int(random_state)
