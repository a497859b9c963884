"""Fritzke's Growing Cell Structures: a mesh of triangles that grows where it fits worst."""

import numpy as np

from lvqkit.prototypes.online import OnlineTrainer
from lvqkit.prototypes.order import presentations
from lvqkit.prototypes.rules import ATTRACT
from lvqkit.prototypes.training_set import TrainingSet

_ERROR_DECAY = 0.0005


def train_gcs(
    data: TrainingSet, n_units: int, steps_per_unit: int, learning_rate: float,
    neighbour_rate: float, rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The units, and the mesh's edges as pairs of their indices."""
    size = min(3, n_units)
    units = data.X[rng.choice(len(data.X), size, replace=False)]
    mesh = [set(range(size)) - {unit} for unit in range(size)]
    neighbours = np.full((n_units, 2), -1)
    for unit in range(size):
        neighbours[unit, : size - 1] = sorted(mesh[unit])
    errors = np.zeros(n_units)
    fading = (1 - _ERROR_DECAY) ** np.arange(steps_per_unit, 0, -1)
    # One round after each insertion, and a few more for the last units to settle.
    n_steps = steps_per_unit * (n_units - size + 5)
    for piece in presentations(len(data.X), n_steps, rng, data.weights, steps_per_unit):
        for rows in piece.reshape(-1, steps_per_unit):
            trainer = OnlineTrainer(
                ATTRACT, units, np.zeros(len(units)), learning_rate, neighbour_rate=neighbour_rate
            )
            trainer.neighbours = neighbours
            winners, distances = trainer.present(data.X, data.y, rows)
            units = trainer.prototypes
            errors = errors * fading[0] + np.bincount(winners, distances * fading, n_units)
            if len(units) < n_units:
                units = _insert(units, mesh, errors)
                rewired = [len(mesh) - 1, *mesh[-1]]
                degree = max(len(mesh[unit]) for unit in rewired)
                if degree > neighbours.shape[1]:
                    neighbours = np.pad(neighbours, [(0, 0), (0, degree)], constant_values=-1)
                for unit in rewired:
                    neighbours[unit, : len(mesh[unit])] = sorted(mesh[unit])
    edges = [(a, b) for a in range(len(mesh)) for b in sorted(mesh[a]) if a < b]
    return units, np.array(edges, int).reshape(-1, 2)


def _insert(units: np.ndarray, mesh: list[set[int]], errors: np.ndarray) -> np.ndarray:
    """Halve the longest edge of the unit with the largest error; updates `mesh` and `errors`."""
    worst, new = int(errors[: len(units)].argmax()), len(units)
    around = sorted(mesh[worst])
    farthest = around[np.square(units[around] - units[worst]).sum(axis=1).argmax()]
    joined = {worst, farthest} | (mesh[worst] & mesh[farthest])
    mesh[worst].remove(farthest)
    mesh[farthest].remove(worst)
    for unit in joined:
        mesh[unit].add(new)
    mesh.append(joined)
    donors = sorted(joined)
    given = errors[donors] / len(donors)
    errors[donors] -= given
    errors[new] = given.sum()
    return np.vstack([units, (units[worst] + units[farthest]) / 2])
