"""Finding events in continuous recordings, and scoring them.

This is a research tool, not a safety or medical device.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

# From the quickest to import to the slowest: scoring must not wait for scikit-learn.
_MODULES = ("results", "scoring", "stream", "recordings", "storage", "studies", "training")


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
