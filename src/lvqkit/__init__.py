"""Learning vector quantization with relevance learning, for tables and biosignals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lvqkit.runtime.errors import InputError
from lvqkit.runtime.version import __version__

if TYPE_CHECKING:
    # isort: off
    from lvqkit.files.models import Model, load, save
    from lvqkit.prototypes import (
        DSLVQ, GAOLVQ1, GLVQ, GMLVQ, GRLVQ, LGMLVQ, LGRLVQ, LVQ1, LVQ2, LVQ3, LVQ21, OLVQ1, OLVQ3,
        RLVQ, GCSClassifier, KMeansClassifier, SOMClassifier,
    )  # fmt: skip
    from lvqkit.runtime.checkpoints import resumable
    from lvqkit.runtime.cluster import cluster
    from lvqkit.svm import SVM

__all__ = [
    "DSLVQ", "GAOLVQ1", "GLVQ", "GMLVQ", "GRLVQ", "LGMLVQ", "LGRLVQ", "LVQ1", "LVQ2", "LVQ3",
    "LVQ21", "OLVQ1", "OLVQ3", "RLVQ", "SVM", "GCSClassifier", "InputError", "KMeansClassifier",
    "Model", "SOMClassifier", "__version__", "cluster", "load", "resumable", "save",
]  # fmt: skip

_MODULES = {
    "Model": "files.models",
    "SVM": "svm",
    "cluster": "runtime.cluster",
    "load": "files.models",
    "resumable": "runtime.checkpoints",
    "save": "files.models",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: scikit-learn and Numba take a second, which `--help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'lvqkit' has no attribute {name!r}")
    return getattr(import_module(f"lvqkit.{_MODULES.get(name, 'prototypes')}"), name)


def __dir__() -> list[str]:
    return __all__
