"""Every later release must open this model and find the same events. Never make it again."""

import json
from pathlib import Path

from numpy.testing import assert_allclose, assert_array_equal

from lvqkit.detection import detect_events, load_detector

SAVED = Path(__file__).with_name("detector_v1")


def test_a_detector_of_format_version_1_opens_and_gives_its_recorded_events():
    expected = json.loads((SAVED / "expected.json").read_text())
    found = detect_events(load_detector(SAVED / "bursts.lvq"), SAVED / "recording.edf")
    assert_array_equal(found.spans, expected["spans"])
    assert_array_equal(found.unscorable, expected["unscorable"])
    assert [event.drivers[0].name for event in found.events] == expected["drivers"]
    probability = [float("nan") if p is None else p for p in expected["probability"]]
    assert_allclose(found.probability, probability, atol=1e-3)
