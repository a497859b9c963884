"""Finding events in continuous recordings, and scoring them."""

from lvqkit.detection.results import DetectedEvent, Detections, DetectorValidation, Driver
from lvqkit.detection.scoring import EventScore, score_events
from lvqkit.detection.tracker import EventRule

__all__ = [
    "DetectedEvent",
    "Detections",
    "DetectorValidation",
    "Driver",
    "EventRule",
    "EventScore",
    "score_events",
]
