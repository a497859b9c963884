"""Simulated studies and public data sets, each written as a study folder."""

from lvqkit.datasets.balance import PLANTED_SWAY_BAND, simulate_balance
from lvqkit.datasets.bern import fetch_bern
from lvqkit.datasets.driving import DRIVING_CHANNELS, PLANTED_EFFECTS, simulate_driving
from lvqkit.datasets.simulated import SimulatedStudy

__all__ = [
    "DRIVING_CHANNELS",
    "PLANTED_EFFECTS",
    "PLANTED_SWAY_BAND",
    "SimulatedStudy",
    "fetch_bern",
    "simulate_balance",
    "simulate_driving",
]
