"""Protocols, tuning, the named methods, and their comparison."""

from lvqkit.validation.data import LabelledData
from lvqkit.validation.results import Comparison, MethodResult, Scan

__all__ = ["Comparison", "LabelledData", "MethodResult", "Scan"]
