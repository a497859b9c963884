import re
from dataclasses import replace
from functools import partial

import numpy as np

from lvqkit.detection.results import DetectedEvent
from lvqkit.report.detection import detection_report
from lvqkit.report.figures.timeline import envelope, signal_path
from tests.report.examples import CHANNEL, SCRIPT, night, page, read_noise, text_of


def test_the_page_counts_events_and_says_what_it_is_not():
    text = text_of(page("detection"))
    assert f"Found 14 events of the type “{SCRIPT}”" in text
    assert "research tool, not a safety or medical device" in text


def test_each_recording_has_its_count_duration_latency_and_unscorable_time():
    assert f"{SCRIPT} 14 70.0 s 0:01:40 53.0 min 6.0 min" in text_of(page("detection"))


def test_each_event_names_the_channels_and_bands_that_drove_it():
    assert text_of(page("detection")).count(f"{CHANNEL} 8-10 Hz 40% +6.5 dB") == 14


def test_nothing_scorable_is_not_reported_as_no_events():
    found = night(0, 0.1)
    blind = replace(found, probability=found.probability * np.nan, scored_seconds=0.0)
    text = text_of(detection_report([blind]))
    assert "Nothing could be scored" in text
    assert "no events" not in text


def test_a_night_with_thousands_of_events_and_many_channels_gives_a_bounded_page():
    read = partial(read_noise, channels=[f"E{number}" for number in range(32)])
    files = detection_report([night(2000)], read)
    assert len(files["report.html"]) < 8_000_000
    html = files["report.html"].decode()
    assert "the 500 most probable of 2,000 events" in html
    assert html.count("<span>E20</span>") == 500  # it drove the events, so it is among those drawn


def test_a_file_name_in_a_foreign_encoding_does_not_stop_the_page():
    assert "m?ller.edf" in text_of(detection_report([night(0, 0.1, "m\udcfcller.edf")]))


def test_an_event_is_shaded_at_its_time_among_lines_a_second_apart():
    event = DetectedEvent(100.5, 3.0, 0.9)
    found = replace(night(0, 0.1), events=(event,))
    html = detection_report([found], read_noise)["report.html"].decode()
    assert "<span>0:01:36</span><span>0:01:48</span>" in html
    assert '<rect x="450.0" width="300.0"' in html
    assert re.findall(r"M([\d.]+) 0V", html) == [f"{100 * n}.0" for n in range(12)]


def test_the_envelope_keeps_a_single_peak():
    values = np.zeros(100_000)
    values[54_321] = 1
    assert envelope(values, 100)[2].tolist() == [0] * 54 + [1] + [0] * 45


def test_a_signal_is_drawn_with_positive_up_and_not_across_a_gap():
    ramp = np.linspace(-1, 1, 1000)
    ramp[400:600] = np.nan
    path, _ = signal_path(ramp, 100)
    (x0, y0), (x1, y1) = (map(int, start) for start in re.findall(r"M(\d+) (\d+)", path))
    assert (x0, x1) == (0, 60)
    assert y0 > 20 > y1


def test_flat_and_missing_signals_can_be_drawn():
    assert signal_path(np.ones(50), 4) == ("M0 20l1 0 1 0 1 0", 0)
    assert signal_path(np.full(50, np.nan), 4) == ("", 0)


def test_the_stated_height_of_a_lane_is_the_scale_of_the_drawing():
    path, height = signal_path(np.repeat([-40.0, 0.0, 40.0], 50), 6)
    assert height == 100
    assert path == "M0 36l1 0 1-16 1 0 1-16 1 0"  # 40 of 100 is 16 of the lane's 40
