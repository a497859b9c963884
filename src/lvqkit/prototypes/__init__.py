"""Classifiers that give a sample the class of its nearest prototype."""

from lvqkit.prototypes.classic import DSLVQ, LVQ1, LVQ2, LVQ3, LVQ21, OLVQ1, OLVQ3, RLVQ
from lvqkit.prototypes.classifier import PrototypeClassifier
from lvqkit.prototypes.ga_olvq1 import GAOLVQ1
from lvqkit.prototypes.generalized import GLVQ, GMLVQ, GRLVQ, LGMLVQ, LGRLVQ
from lvqkit.prototypes.lvq import LVQ
from lvqkit.prototypes.nearest import nearest_prototypes
from lvqkit.prototypes.unsupervised import (
    CalibratedUnits,
    GCSClassifier,
    KMeansClassifier,
    SOMClassifier,
)

__all__ = [
    "DSLVQ", "GAOLVQ1", "GLVQ", "GMLVQ", "GRLVQ", "LGMLVQ", "LGRLVQ", "LVQ", "LVQ1", "LVQ2", "LVQ3",
    "LVQ21", "OLVQ1", "OLVQ3", "RLVQ", "CalibratedUnits", "GCSClassifier", "KMeansClassifier",
    "PrototypeClassifier", "SOMClassifier", "nearest_prototypes",
]  # fmt: skip
