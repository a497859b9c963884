import math

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import cohen_kappa_score

from lvqkit.detection import EventScore, score_events
from lvqkit.detection.scoring import match_events


def random_events(rng, count, seconds=100):
    return np.sort(rng.choice(seconds * 2, 2 * count, replace=False)).reshape(-1, 2) / 2


def test_a_case_worked_on_paper():
    score = score_events([(10, 14), (30, 31), (50, 52)], [(11, 15), (30, 40)], duration=100)
    assert (score.hits, score.misses, score.false_alarms) == (1, 1, 2)
    assert (score.recall, score.precision, score.f1) == (1 / 2, 1 / 3, 2 / 5)
    assert score.false_alarms_per_hour == 72
    assert (score.onset_error, score.onset_bias) == (1, -1)
    chance = 0.07 * 0.14 + 0.93 * 0.86
    assert score.kappa == pytest.approx((0.87 - chance) / (1 - chance))


@pytest.mark.parametrize(("stop", "hits"), [(3.1, 1), (3.09, 0)])
def test_a_hit_needs_an_intersection_over_union_of_three_tenths(stop, hits):
    assert score_events([(0.1, stop)], [(0.1, 10.1)], 20).hits == hits


def test_one_detection_cannot_hit_two_events():
    score = score_events([(0, 10)], [(0, 4), (5, 10)], 20)
    assert (score.hits, score.misses, score.onset_errors) == (1, 1, (-5,))


@pytest.mark.parametrize("least", [0.05, 0.3])
def test_matching_equals_an_optimal_assignment(least):
    rng = np.random.default_rng(0)
    for _ in range(200):
        a, b = random_events(rng, 12, 20), random_events(rng, 15, 20)
        inner = (np.minimum(a[:, 1:], b[:, 1]) - np.maximum(a[:, :1], b[:, 0])).clip(0)
        overlap = inner / (np.diff(a) + np.diff(b).T - inner)
        gain = np.where(overlap >= least, 100 + overlap, 0)
        pairs = match_events(a, b, least)
        assert gain[*pairs.T].sum() == pytest.approx(gain[linear_sum_assignment(-gain)].sum())


@pytest.mark.parametrize("seed", range(5))
def test_kappa_equals_scikit_learns_on_the_compared_time(seed):
    rng = np.random.default_rng(seed)
    spans = [random_events(rng, count) for count in (8, 9, 1, 1)]
    times = np.arange(0.25, 200, 0.5)[:, None]
    a, b, blind, out = (((s[:, 0] < times) & (times < s[:, 1])).any(axis=1) for s in spans)
    kept = ~blind & ~out
    score = score_events(spans[0], spans[1], 200, unscorable=spans[2], excluded=spans[3])
    assert score.kappa == pytest.approx(cohen_kappa_score(a[kept], b[kept]))
    assert score.compared_seconds == kept.sum() / 2


def test_swapping_two_scorers_swaps_recall_and_precision():
    rng = np.random.default_rng(1)
    a, b = random_events(rng, 10), random_events(rng, 14)
    one, other = (score_events(*pair, 100, excluded=[(20, 45)]) for pair in [(a, b), (b, a)])
    assert (one.recall, one.f1) == (other.precision, other.f1)
    assert one.kappa == pytest.approx(other.kappa)


def test_an_event_in_unscorable_time_is_a_miss_but_that_time_is_not_called_awake():
    score = score_events([], [(10, 15)], 100, unscorable=[(0, 40)])
    assert (score.misses, score.unscorable_misses) == (1, 1)
    assert (score.neither_seconds, score.unscorable_seconds) == (60, 40)


def test_events_in_excluded_time_or_outside_the_recording_do_not_count():
    score = score_events([(1, 3), (70, 72)], [(20, 25), (110, 115)], 100, excluded=[(0, 60)])
    assert (score.hits, score.misses, score.false_alarms) == (0, 0, 1)
    assert score.false_alarms_per_hour == 90


def test_overlapping_events_count_once_and_a_mark_is_three_seconds_long():
    score = score_events([(10, 18), (49, 52)], [(13, 18), (10, 15), (50, 50)], 100)
    assert (score.hits, score.misses, score.onset_errors) == (2, 0, (0, 0.5))


def test_figures_without_events_are_undefined_rather_than_perfect():
    score = score_events([], [], 100)
    assert all(map(math.isnan, [score.f1, score.recall, score.kappa, score.onset_error]))


def test_pooling_equals_scoring_the_recordings_end_to_end():
    rng = np.random.default_rng(2)
    a, b, c, d = (random_events(rng, 8) for _ in range(4))
    pooled = EventScore.pooled([score_events(a, b, 100), score_events(c, d, 100)])
    assert pooled == score_events(np.r_[a, c + 100], np.r_[b, d + 100], 200)


@pytest.mark.parametrize("events", [[(5, 4)], [(0, math.nan)], [1, 2, 3]])
def test_malformed_spans_are_refused(events):
    with pytest.raises(ValueError, match=r"[sS]pan"):
        score_events(events, [], 10)
