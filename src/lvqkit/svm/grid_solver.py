"""The solutions of a grid search, each started from a neighbouring one."""

from collections.abc import Sequence

import numpy as np

from lvqkit.runtime.parallel import run_tasks, worker_count
from lvqkit.svm.embedding import Embedding
from lvqkit.svm.kernels import Kernel
from lvqkit.svm.machines import Machines, Solution
from lvqkit.svm.matrices import (
    NARROW,
    SMALL,
    KernelMatrix,
    WholeMatrix,
    kernel_matrix,
    whole_bytes,
    whole_products,
)
from lvqkit.svm.problem import Pair, Problem
from lvqkit.svm.solver import Solver

# One split's solution and decision values for each C.
Chain = list[tuple[Solution, np.ndarray]]


class GridSolver:
    """Solves all splits and all C for one kernel after another; keeps what the next can use."""

    def __init__(
        self, problem: Problem, shares: list[np.ndarray], Cs: np.ndarray, steps_per_sample: int
    ) -> None:
        self.problem, self.shares, self.Cs = problem, shares, Cs
        self.steps_per_sample = steps_per_sample
        self.binary = len(problem.classes) == 2
        self._products: tuple[Embedding, np.ndarray] | None = None
        self._starts: dict[tuple[int, int, int], np.ndarray] = {}

    def run(self, kernels: Sequence[Kernel], n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Class indices (n_splits, n_C, n_samples) and convergence (n_splits, n_C)."""
        problem = self.problem
        budget = problem.budget / min(worker_count(n_jobs), len(problem.pairs))
        if self.binary:
            (pair,) = problem.pairs
            solution, decisions = self._pair(pair, kernels, budget, n_jobs)
            return decisions <= 0, np.asarray(solution.converged)
        solutions = run_tasks(
            lambda pair: self._pair(pair, kernels, budget, n_jobs)[0],
            problem.pairs,
            n_jobs=n_jobs,
            threads=True,
            local=True,
        )
        winners = np.empty((len(kernels), len(self.Cs), len(problem.X)), np.int16)
        for kernel in set(kernels):
            splits = np.array([each == kernel for each in kernels])
            chosen = [Solution(s.coef[splits], np.asarray(s.intercept)[splits]) for s in solutions]
            winners[splits] = Machines.assemble(problem, kernel, chosen)[0].winners(problem.X)
        return winners, np.all([solution.converged for solution in solutions], axis=0)

    def _pair(
        self, pair: Pair, kernels: Sequence[Kernel], budget: float, n_jobs: int | None
    ) -> tuple[Solution, np.ndarray]:
        chains = self._chains(pair, kernels, budget, n_jobs)
        coef, intercept, _, converged = (
            np.array([[solution[field] for solution, _ in chain] for chain in chains])
            for field in range(len(Solution._fields))
        )
        decisions = np.array([[values for _, values in chain] for chain in chains])
        return Solution(coef, intercept, converged=converged), decisions

    def _chains(
        self, pair: Pair, kernels: Sequence[Kernel], budget: float, n_jobs: int | None
    ) -> list[Chain]:
        """Each split's chain, on a matrix that the splits share as far as they can."""
        X, one_kernel = self.problem.samples(pair), len(set(kernels)) == 1
        shared = self._whole(kernels[0], X, budget) if one_kernel else None
        if one_kernel and not shared and kernels[0].name != "linear" and X.shape[1] > NARROW:
            # Rows are dear, and the splits need mostly the same: they take turns on one cache.
            cache, chains = kernel_matrix(kernels[0], X, budget), []
            for split in range(len(kernels)):
                if cache.gains_by_shrinking:  # it ran over, and gave up its rows
                    cache = kernel_matrix(kernels[0], X, budget)
                chains.append(self._along_C(pair, split, cache))
            return chains
        budget /= min(worker_count(n_jobs), len(kernels))

        def along_C(split: int) -> Chain:
            return self._along_C(pair, split, shared or kernel_matrix(kernels[split], X, budget))

        return run_tasks(along_C, range(len(kernels)), n_jobs=n_jobs, threads=True, local=True)

    def _whole(self, kernel: Kernel, X: np.ndarray, budget: float) -> WholeMatrix | None:
        """One matrix for all splits, where that pays and fits."""
        if len(X) <= SMALL:
            matrix = kernel_matrix(kernel, X, budget)
            return matrix if isinstance(matrix, WholeMatrix) else None
        embedding = Embedding(kernel, X, single=True)
        if kernel.name == "linear" or whole_bytes(embedding) > budget:
            return None
        if not (self.binary and embedding.single and 2 * whole_bytes(embedding) <= budget):
            self._products = None
            return WholeMatrix(embedding, budget)
        if self._products is None:
            self._products = embedding, whole_products(embedding)
        return WholeMatrix(self._products[0], budget, kernel, self._products[1])

    def _along_C(self, pair: Pair, split: int, matrix: KernelMatrix) -> Chain:
        """Solve for each C in turn, starting from the solution before."""
        shares, tol = self.shares[split][pair.rows], self.problem.svm.tol
        n, key = max(int(np.count_nonzero(shares)), 2000), (pair.first, pair.second, split)
        cap = min(self.steps_per_sample * n, self.problem.max_steps(n))
        # Without convexity the answer depends on the start, and has to be that of a plain fit.
        convex = matrix.kernel.positive_definite
        solver = Solver(matrix, pair.signs, self.Cs[0] * shares)
        if convex and key in self._starts:
            solver.restart(self._starts[key])
        chain: Chain = []
        for C in self.Cs:
            hopeless = bool(chain) and not solver.converged
            if chain and convex:
                solver.raise_costs(C * shares)
            elif chain:
                solver = Solver(solver.matrix, pair.signs, C * shares)
            # Only signs count here, so float32 may disturb the values more than in a fit.
            solver.solve(tol, cap // 4 if hopeless else cap, max_noise=20 * tol)
            chain.append((Solution.of(solver.copy()), solver.decisions))
        self._starts[key] = chain[0][0].coef
        return chain
