"""Whether a model has learnt anything, without which its relevances mean nothing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def beats_guessing(errors: ArrayLike, n_test: float, n_train: float, majority_error: float) -> bool:
    """Whether the splits' test errors lie clearly below that of always naming the largest class.

    The test is one-sided, at 5%. Splits share training rows, so their variance is widened
    as Nadeau and Bengio (2003) do; it is never taken as less than the binomial one.
    """
    errors = np.asarray(errors, dtype=np.float64)
    count = len(errors)
    n_rows = n_test if count == 1 else min(count * n_test, n_test + n_train)
    margin = 1.645 * np.sqrt(majority_error * (1 - majority_error) / n_rows)
    if count > 1:
        variance = errors.var(ddof=1) * (1 / count + n_test / n_train)
        margin = max(margin, stdtrit(count - 1, 0.95) * np.sqrt(variance))
    return bool(errors.mean() + margin < majority_error)
