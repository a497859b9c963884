import pytest
from typer.testing import CliRunner

from lvqkit.cli.app import app
from lvqkit.detection import load_detector
from lvqkit.workflows.train import train
from tests.detection.synthetic import write_study


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("bursts"))


@pytest.fixture(scope="session")
def trained(study_file):
    return train(study_file, study_file.with_name("model.lvq"), method="lda", n_jobs=1)


@pytest.fixture(scope="session")
def model(trained, study_file):
    return study_file.with_name("model.lvq")


@pytest.fixture(scope="session")
def detector(model):
    return load_detector(model)


@pytest.fixture
def lvqkit():
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run
