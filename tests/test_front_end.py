from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import hypee
from hypee.hops import trace
from hypee.training.recipe import FrontEnd

DEFAULT = FrontEnd()
CONFIGS = [
    DEFAULT,
    replace(DEFAULT, window_size=802, frame_hop=321, fft_size=1024, bands=128, min_frequency=0),
    replace(DEFAULT, window_size=16, frame_hop=16, fft_size=16, bands=3, max_frequency=8000),
]


def numpy_log_mel(config, signal):
    frames = sliding_window_view(signal.astype("float64"), config.window_size)[:: config.frame_hop]
    windowed = (frames - frames.mean(1, keepdims=True)) * np.hanning(config.window_size + 1)[:-1]
    powers = np.abs(np.fft.rfft(windowed, config.fft_size)[:, :-1]) ** 2
    bins = np.log1p(np.fft.rfftfreq(config.fft_size, 1 / config.sample_rate)[:-1] / 700)
    limits = np.log1p(np.array([config.min_frequency, config.max_frequency]) / 700)
    corners = sliding_window_view(np.linspace(*limits, config.bands + 2), 3)
    filters = np.array([np.interp(bins, triangle, [0, 1, 0]) for triangle in corners])
    return (np.log(filters @ powers.T + config.floor) + config.offset) * config.scale


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("frames", [1, 7, 8, 9, 48])
def test_log_mel_matches_numpy(config, frames, instruction_set):
    front_end = config.build()
    signal = np.random.default_rng(frames).normal(0.2, 0.1, front_end.samples_in(frames))
    assert_allclose(front_end.log_mel([signal])[0], numpy_log_mel(config, signal), atol=2e-4)


def test_every_instruction_set_gives_the_plain_result(model, mic, instruction_set, monkeypatch):
    spectrogram, hops = model.core.front_end.log_mel([mic]), trace(model, mic)
    monkeypatch.setenv("HYPEE_SIMD", "plain")
    assert_allclose(spectrogram, model.core.front_end.log_mel([mic]), atol=5e-4)
    plain = trace(model, mic)
    assert_allclose(hops.scores, plain.scores, atol=1e-4)
    assert list(hops.exits) == list(plain.exits)


def test_an_unknown_instruction_set_is_refused(model, monkeypatch):
    monkeypatch.setenv("HYPEE_SIMD", "mmx")
    with pytest.raises(hypee.HypeeError, match="instruction set 'mmx'; choose from plain"):
        hypee.Detector(model=model)
