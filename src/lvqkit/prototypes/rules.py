"""The online LVQ rules, as Table 1 of Golz and Sommer's relevance paper lists them.

A is the nearest prototype and B the second nearest. A rule gives the factors (ν_A, ν_B) for
each case: (a) only A has the sample's class, (b) only B has, (c) both have, (d) neither has.
"""

from typing import NamedTuple

import numpy as np

# Step 4: how the relevances learn.
FIXED, HEBBIAN, DISTINCTION, GRADIENT = range(4)

KAPPA = "κ"
Pair = tuple[float | str, float | str]


class Rule(NamedTuple):
    a: Pair
    b: Pair
    c: Pair
    d: Pair
    windowed: bool = False  # cases (a) and (b) count only near the border between A and B
    own_rates: bool = False  # each prototype adapts a learning rate of its own
    cost_scaled: bool = False  # ν_A and ν_B are multiplied by GLVQ's κ_A and κ_B
    relevance_rule: int = FIXED

    def factors(self, kappa: float) -> np.ndarray:
        """The factors, indexed by [A is right, B is right, A or B]."""
        cases = [[self.d, self.b], [self.a, self.c]]
        return np.array(
            [[[kappa if nu == KAPPA else nu for nu in pair] for pair in row] for row in cases],
            dtype=float,
        )


# fmt: off
TABLE_1 = {
    #               (a)      (b)      (c)             (d)
    "LVQ1":    Rule((1, 0),  (-1, 0), (1, 0),         (-1, 0)),
    "OLVQ1":   Rule((1, 0),  (-1, 0), (1, 0),         (-1, 0), own_rates=True),
    "LVQ2":    Rule((1, -1), (0, 0),  (0, 0),         (0, 0),  windowed=True),
    "LVQ2.1":  Rule((1, -1), (-1, 1), (0, 0),         (0, 0),  windowed=True),
    "LVQ3":    Rule((1, -1), (-1, 1), (KAPPA, KAPPA), (0, 0),  windowed=True),
    "OLVQ3":   Rule((1, -1), (-1, 1), (KAPPA, KAPPA), (0, 0),  windowed=True, own_rates=True),
    "RLVQ":    Rule((1, 0),  (-1, 0), (1, 0),         (-1, 0), relevance_rule=HEBBIAN),
    "DSLVQ":   Rule((1, -1), (-1, 1), (KAPPA, KAPPA), (0, 0),  windowed=True,
                    relevance_rule=DISTINCTION),
    "GLVQ":    Rule((1, -1), (-1, 1), (0, 0),         (0, 0),  windowed=True, cost_scaled=True),
    "GRLVQ":   Rule((1, -1), (-1, 1), (0, 0),         (0, 0),  windowed=True, cost_scaled=True,
                    relevance_rule=GRADIENT),
}
# Kohonen's own LVQ2 corrects a wrong winner, where the table's confirms a right one.
KOHONEN_LVQ2 = Rule((0, 0),  (-1, 1), (0, 0),         (0, 0),  windowed=True)
# Unsupervised competitive learning: the winner always comes closer.
ATTRACT      = Rule((1, 0),  (1, 0),  (1, 0),         (1, 0))
# fmt: on
