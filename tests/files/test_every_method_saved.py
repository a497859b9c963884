"""Every method's model, freshly saved and as release 0.1 saved it.

The files in `models_v1` stand for users' models: never write them again.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from lvqkit import load, save
from lvqkit.files.models import Model
from lvqkit.validation import METHODS, LabelledData, fit_method

FIXTURES = Path(__file__).parent / "models_v1"
IRIS = load_iris()
PROBES = np.random.RandomState(0).uniform(IRIS.data.min(0), IRIS.data.max(0), (12, 4))
SMALL = {"n_prototypes": 6, "n_steps": 300, "n_epochs": 3, "population": 4, "generations": 2}

PREDICT = """
import json, sys
from pathlib import Path
from lvqkit import load
probes = json.load(sys.stdin)
answers = {}
for path in Path(sys.argv[1]).glob("*.lvq"):
    model = load(path)
    has_decisions = hasattr(model.estimator, "decision_function")
    score = model.decision_function if has_decisions else model.predict_proba
    answers[path.stem] = [model.predict(probes).tolist(), score(probes).tolist()]
print(json.dumps(answers))
"""


def fit_small(method):
    names = IRIS.target_names[IRIS.target]
    data = LabelledData.of(IRIS.data[::3], names[::3], feature_names=IRIS.feature_names)
    fixed = {name: SMALL[name] for name in METHODS[method].parameter_names if name in SMALL}
    return fit_method(method, data, tune=False, fixed=fixed)


def test_every_method_predicts_exactly_as_before_in_a_new_process(tmp_path):
    expected = {}
    for method in METHODS:
        fitted = fit_small(method)
        save(Model.of(fitted, feature_names=IRIS.feature_names), tmp_path / f"{method}.lvq")
        expected[method] = [fitted.predict(PROBES).tolist(), fitted.scores(PROBES).tolist()]
    command = [sys.executable, "-W", "error", "-c", PREDICT, str(tmp_path)]
    answers = subprocess.check_output(command, input=json.dumps(PROBES.tolist()), text=True)
    assert json.loads(answers) == expected


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.lvq")), ids=lambda path: path.stem)
def test_a_model_of_format_version_1_predicts_as_it_did(path):
    model = load(path)
    labels, scores = json.loads((FIXTURES / "expected.json").read_text())[path.stem]
    score = model.predict_proba if path.stem in ("knn", "mlp") else model.decision_function
    assert model.predict(PROBES).tolist() == labels
    assert_allclose(score(PROBES)[:, 0], scores, atol=1e-4, rtol=1e-4)
