"""The heuristic LVQ rules: Kohonen's six, and RLVQ and DSLVQ, which also learn relevances.

With A the nearest and B the second nearest prototype, each step moves them by ν η (x − w).
`rules.TABLE_1` has the factors ν. `LVQ` describes the parameters that all of them share.
"""

from dataclasses import dataclass

from lvqkit.prototypes.lvq import LVQ, OLVQ1_RATE
from lvqkit.prototypes.rules import KOHONEN_LVQ2, TABLE_1, Rule
from lvqkit.prototypes.training_set import TrainingSet


@dataclass(eq=False, repr=False, kw_only=True)
class _Online(LVQ):
    n_steps: int | str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class _Windowed(_Online):
    window: float = 0.2


@dataclass(eq=False, repr=False, kw_only=True)
class _WithKappa(_Windowed):
    kappa: float = 0.2


class LVQ1(_Online):
    """w_A ← w_A ± η (x − w_A): towards x if A has its class, else away (Kohonen, 2001).

    Parameters
    ----------
    n_steps : int or "auto", default "auto"
        The samples to present. "auto" is ten epochs, and at least 40 for each prototype.
    n_prototypes, init, learning_rate, shuffle, class_weight, random_state
        See `lvqkit.prototypes.LVQ`. The "auto" rate is 0.1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LVQ1(n_prototypes=6, random_state=0).fit(X, y).prototypes_.shape
    (6, 4)
    """

    _rule = TABLE_1["LVQ1"]
    _auto_rate = 0.1


class OLVQ1(_Online):
    """LVQ1 in which each prototype has its own rate: η ← min(η₀, η / (1 ± η)) after its move.

    The quickest to converge (Kohonen, 2001). Parameters as in `LVQ1`; the "auto" η₀ is 0.3.
    `learning_rates_` holds the final rates.
    """

    _rule = TABLE_1["OLVQ1"]
    _auto_rate = OLVQ1_RATE


@dataclass(eq=False, repr=False, kw_only=True)
class LVQ2(_Windowed):
    """As `LVQ21`, but a step is taken only if A is wrong and B is right (Kohonen, 2001).

    `variant="table"` steps only if A is right and B is wrong, as Golz and Sommer's table has it.
    """

    variant: str = "kohonen"

    _rule = KOHONEN_LVQ2
    _auto_rate = 0.05

    def _online_rule(self) -> Rule:
        return TABLE_1["LVQ2"] if self.variant == "table" else KOHONEN_LVQ2


class LVQ21(_Windowed):
    """LVQ2.1: if just one of A and B has the class of x, it comes closer and the other recedes.

    Unless `init` gives the prototypes, a short OLVQ1 run comes first (Kohonen, 2001).

    Parameters
    ----------
    window : float, default 0.2
        The paper's s: a step is taken only if d_A / d_B > ((1 − s) / (1 + s))², in squared
        distances.
    n_steps, n_prototypes, init, learning_rate, shuffle, class_weight, random_state
        As in `LVQ1`.
    """

    _rule = TABLE_1["LVQ2.1"]
    _auto_rate = 0.02


class LVQ3(_WithKappa):
    """LVQ2.1, and if both A and B have the class of x, both come closer by κ η (Kohonen, 2001).

    Parameters as in `LVQ21`, and `kappa` (default 0.2; the paper advises 0.1 to 0.5).
    """

    _rule = TABLE_1["LVQ3"]
    _auto_rate = 0.05


class OLVQ3(_WithKappa):
    """LVQ3 with the rates of `OLVQ1`. Parameters as in `LVQ3`."""

    _rule = TABLE_1["OLVQ3"]
    _auto_rate = 0.05


@dataclass(eq=False, repr=False, kw_only=True)
class RLVQ(_Online):
    """LVQ1 under d = Σ r_k (x_k − w_k)², with r_k ← r_k ∓ η_r (x_k − w_A,k)² (Bojer et al., 2001).

    Parameters as in `LVQ1`, and `relevance_rate`, η_r. The relevances collapse onto a few
    features if it is too high, so "auto" follows the data's variance, its dimension and the
    number of steps. `relevances_` sums to 1.
    """

    relevance_rate: float | str = "auto"

    _rule = TABLE_1["RLVQ"]
    _auto_rate = 0.1

    def _auto_relevance_rate(self, data: TrainingSet) -> float:
        return 2 / (data.X.shape[1] ** 0.5 * (data.variances.max() or 1))


@dataclass(eq=False, repr=False, kw_only=True)
class DSLVQ(_WithKappa):
    """LVQ3 whose relevances grow where x is nearer to the right prototype than to the wrong one.

    Distinction sensitive LVQ (Pregenzer et al., 1994). Parameters as in `LVQ3`, and
    `relevance_rate`, η_r; "auto" follows the number of steps. `relevances_` sums to 1.
    """

    relevance_rate: float | str = "auto"

    _rule = TABLE_1["DSLVQ"]
    _auto_rate = 0.05

    def _auto_relevance_rate(self, data: TrainingSet) -> float:
        return 20.0
