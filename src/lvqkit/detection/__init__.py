"""Finding events in continuous recordings, and scoring them.

This is a research tool, not a safety or medical device.
"""

from typing import TYPE_CHECKING

from lvqkit.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from lvqkit.detection.detector import Detector
    from lvqkit.detection.recordings import detect_events
    from lvqkit.detection.results import DetectedEvent, Detections, DetectorValidation, Driver
    from lvqkit.detection.scoring import EventScore, score_events
    from lvqkit.detection.storage import load_detector
    from lvqkit.detection.stream import StreamingDetector
    from lvqkit.detection.studies import read_event_study
    from lvqkit.detection.training import train_detector, validate_detector

__all__ = [
    "DetectedEvent",
    "Detections",
    "Detector",
    "DetectorValidation",
    "Driver",
    "EventScore",
    "StreamingDetector",
    "detect_events",
    "load_detector",
    "read_event_study",
    "score_events",
    "train_detector",
    "validate_detector",
]

__getattr__ = lazy_names(
    __name__,
    {
        "detector": ["Detector"],
        "recordings": ["detect_events"],
        "results": ["DetectedEvent", "Detections", "DetectorValidation", "Driver"],
        "scoring": ["EventScore", "score_events"],
        "storage": ["load_detector"],
        "stream": ["StreamingDetector"],
        "studies": ["read_event_study"],
        "training": ["train_detector", "validate_detector"],
    },
)
