"""The relevances of the demo's simulated study, against what was planted in it."""

import numpy as np
import pandas as pd
import pytest

from lvqkit.datasets import PLANTED_EFFECTS, simulate_driving
from lvqkit.workflows.relevance import relevance


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_driving(tmp_path_factory.mktemp("driving")).path


def analyse(study, out, method, **options):
    """The run, its features from the most relevant down, and which of them each effect covers."""
    run = relevance(study, out, methods=method, tune=False, n_jobs=1, **options)
    table = pd.read_csv(out / "relevances.csv")
    effects = [
        table.channel.isin(effect.channels) & table.frequency.between(*effect.band)
        for effect in PLANTED_EFFECTS
    ]
    return run, table, np.array(effects)


def test_grlvq_ranks_and_marks_exactly_the_planted_features(study, tmp_path):
    run, table, effects = analyse(study, tmp_path, "grlvq", shuffles=19)
    planted = effects.any(axis=0)
    assert planted.sum() == 19
    assert planted[:19].all()
    assert ((table.p_value <= 0.05) == planted).all()
    regions = run.advice[0].removeprefix("grlvq relies most on ").removesuffix(".").split("; ")
    named = dict(region.replace(" and", ",").split(" Hz in ") for region in regions)
    assert {band: set(channels.split(", ")) for band, channels in named.items()} == {
        "5–7": {"C3", "Cz", "C4"},
        "9–11": {"O1", "O2"},
        "1–2": {"VEOG", "HEOG"},
    }
    assert "Simulated data" in run.report.read_text(encoding="utf-8")
    assert (tmp_path / "figures/relevance-map-grlvq.svg").is_file()


def test_even_a_brief_genetic_search_finds_each_planted_effect(study, tmp_path):
    brief = {"n_prototypes": 32, "population": 24, "generations": 60, "n_steps": 100}
    _, table, effects = analyse(study, tmp_path, "ga-olvq1", fixed={"ga-olvq1": brief})
    planted = effects.any(axis=0)
    assert planted[:10].sum() >= 8  # chance gives 0.6
    for effect in effects:
        assert table.relevance[effect].mean() > 5 * table.relevance[~planted].mean()
