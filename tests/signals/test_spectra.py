import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from lvqkit.runtime.errors import InputError
from lvqkit.signals import band_powers, burg, even_bands

ESTIMATORS = ["periodogram", "welch", "multitaper", "burg"]


def coloured(*shape, seed=0):
    return signal.lfilter([20], [1, -0.9], np.random.default_rng(seed).normal(size=shape))


def pooled(frequencies, density, bands, averaging="log-then-mean"):
    inside = [density[..., (low <= frequencies) & (frequencies < high)] for low, high in bands]
    if averaging == "log-then-mean":
        return np.stack([np.log10(part).mean(axis=-1) for part in inside], axis=-1)
    return np.stack([np.log10(part.mean(axis=-1)) for part in inside], axis=-1)


@pytest.mark.parametrize("averaging", ["log-then-mean", "mean-then-log"])
@pytest.mark.parametrize(("rate", "n"), [(128, 1024), (200, 1200), (250, 501), (100, 6000)])
def test_the_periodogram_is_scipys(rate, n, averaging):
    x, bands = coloured(5, 3, n), [(0, 2), (0.5, 1.5), (4, 8), (7.5, 13), (13, rate / 2)]
    expected = pooled(*signal.periodogram(x, rate, "hann"), bands, averaging)
    assert_allclose(band_powers(x, rate, bands, averaging=averaging), expected, atol=1e-4)


@pytest.mark.parametrize("disturbance", ["offset", "drift", "mains", "tiny unit", "huge unit"])
def test_a_wide_range_of_values_costs_no_digits(disturbance):
    x, t = coloured(50, 1024), np.arange(1024) / 128
    x = {
        "offset": x + 1e9,
        "drift": x + 1e7 * np.sin(2 * np.pi * t / 8),
        "mains": x + 1e7 * np.sin(2 * np.pi * 50 * t),
        "tiny unit": x * 1e-15,
        "huge unit": x * 1e25,
    }[disturbance]
    expected = pooled(*signal.periodogram(x, 128, "hann"), even_bands())
    assert_allclose(band_powers(x, 128), expected, atol=1e-3)


@pytest.mark.parametrize(("window", "n_window"), [(None, 256), (1.5, 192), (255 / 128, 255)])
def test_welch_is_scipys(window, n_window):
    x = coloured(4, 1024) + 500
    expected = pooled(*signal.welch(x, 128, nperseg=n_window), even_bands())
    assert_allclose(
        band_powers(x, 128, estimator="welch", welch_window=window), expected, atol=1e-4
    )


def test_multitaper_is_the_mean_of_periodograms_with_slepian_windows():
    x = coloured(4, 1024)
    spectra = [signal.periodogram(x, 128, w) for w in signal.windows.dpss(1024, 3, 5, sym=False)]
    expected = pooled(spectra[0][0], np.mean([p for _, p in spectra], axis=0), even_bands())
    assert_allclose(
        band_powers(x, 128, estimator="multitaper", time_bandwidth=3), expected, atol=1e-4
    )


@pytest.mark.parametrize("order", [1, 2, 20])
def test_burg_gives_the_coefficients_and_variance_of_statsmodels(order):
    reference = pytest.importorskip("statsmodels.regression.linear_model").burg
    x = coloured(3, 700) + 1e4
    for row, coefficients, variance in zip(x, *burg(x, order), strict=True):
        expected = reference(row, order)
        assert_allclose(coefficients, expected[0], atol=1e-9)
        assert_allclose(variance, expected[1], rtol=1e-9)


@pytest.mark.parametrize("resample", [None, 100])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_finds_the_density_of_a_known_process(estimator, resample):
    bands = even_bands(4, 32, 4)
    frequencies, response = signal.freqz([20], [1, -0.9], 4096, fs=128)
    expected = pooled(frequencies, 2 / 128 * np.abs(response) ** 2, bands, "mean-then-log")
    settings = {"estimator": estimator, "averaging": "mean-then-log", "resample": resample}
    found = band_powers(coloured(20, 4096), 128, bands, **settings)
    assert_allclose(found.mean(axis=0), expected, atol=0.04)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_segments_result_does_not_depend_on_its_batch(estimator):
    windows = sliding_window_view(coloured(2, 20_000), 256, axis=1)[:, ::64]
    whole = band_powers(windows, 128, estimator=estimator)
    for part in (np.s_[1, 7], np.s_[0, 3:6], np.s_[:, 100:]):
        assert_allclose(
            band_powers(windows[part], 128, estimator=estimator), whole[part], atol=1e-9
        )
    turned = band_powers(windows.transpose(1, 0, 2), 128, estimator=estimator)
    assert_allclose(turned.transpose(1, 0, 2), whole, atol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_flat_segments_stay_finite_and_missing_values_stay_in_their_row(estimator):
    x = coloured(4, 512)
    x[0], x[1, 9], x[2, 9] = 3.3, np.nan, np.inf
    powers = band_powers(x, 128, estimator=estimator)
    assert_array_equal(np.isfinite(powers).all(axis=1), [True, False, False, True])


def test_integers_and_empty_batches_are_accepted():
    x = coloured(2, 256).astype(np.int16)
    assert_array_equal(band_powers(x, 128), band_powers(x.astype(float), 128))
    assert band_powers(np.empty((0, 9, 256)), 128).shape == (0, 9, 35)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 64}, "Nyquist"),
        ({"resample": 25}, "Nyquist"),
        ({"rate": 0}, "rate must be"),
        ({"bands": [(1.1, 1.2)]}, "holds no bin"),
        ({"bands": [(8, 4)]}, "low < high"),
        ({"bands": [4, 8]}, "pairs"),
        ({"estimator": "fft"}, "estimator must be one of"),
        ({"estimator": "burg", "order": 256}, "order must be"),
        ({"estimator": "multitaper", "time_bandwidth": 0.2}, "time_bandwidth"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        band_powers(coloured(256), **({"rate": 128} | settings))


def test_even_bands_survive_widths_that_floats_cannot_hold():
    assert even_bands(0, 0.3, 0.1).tolist() == [[0, 0.1], [0.1, 0.2], [0.2, 0.3]]
    assert even_bands(0.5, 35.5, 2)[-1].tolist() == [32.5, 34.5]
