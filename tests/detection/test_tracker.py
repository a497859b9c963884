import itertools

import numpy as np
import pytest

from lvqkit.detection.tracker import EventRule, EventTracker

RULE = EventRule(threshold=0.7, release=0.3, least_duration=1.0)


def plain_events(trace):
    events, at = [], 0
    for held, group in itertools.groupby(trace, lambda value: value >= 0.3):
        values = list(group)
        if held and max(values) >= 0.7 and len(values) >= 2:
            events.append([at, at + len(values)])
        at += len(values)
    return events


def test_an_event_reaches_the_threshold_lasts_long_enough_and_ends_at_unscorable_time():
    trace = np.array([0.4, 0.6, 0.1, 0.9, 0.1, 0.3, 0.8, 0.4, np.nan, 0.9, 0.9])
    assert EventTracker(RULE, 0.5).push(trace, last=True).tolist() == [[5, 8], [9, 11]]


@pytest.mark.parametrize("seed", range(10))
def test_pieces_of_any_size_give_the_events_of_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    trace = np.where(rng.random(300) < 0.05, np.nan, rng.random(300))
    tracker = EventTracker(RULE, 0.5)
    pieces = np.split(trace, np.sort(rng.integers(301, size=30 * seed)))
    events = [*map(tracker.push, pieces), tracker.push(np.empty(0), last=True)]
    assert np.concatenate(events).tolist() == plain_events(trace)


def test_an_event_is_announced_as_soon_as_it_is_certain():
    tracker, states = EventTracker(RULE, 0.5), []
    for value in [0.1, 0.8, 0.4, 0.4, 0.1]:
        tracker.push(np.array([value]))
        states.append(tracker.in_event)
    assert states == [False, False, True, True, False]
