from pathlib import Path

import umiak
from tests.scenarios.scenario_table import Scenario


def function(name, *calls):
    def run():
        return [getattr(umiak.audio.functional, name)(*arguments()) for arguments in calls]

    return Scenario(f"audio.functional.{name}", run)


def scale(name, *values):
    def run():
        convert = getattr(umiak.audio.functional, name)
        return [
            convert(x, htk) for x in (*values, umiak.to_tensor(values)) for htk in (False, True)
        ]

    return Scenario(f"audio.functional.{name}", run)


def powers():
    return umiak.to_tensor([0, 1e-9, 0.5, 30])


# Its quietest bands are sums that nearly cancel in float32.
def features():
    sound = umiak.sin(umiak.arange(4000.0) ** 1.5 / 90).unsqueeze(0)
    return umiak.audio.features.LogMelSpectrogram(n_mels=20, top_db=40.0)(sound)


def round_trip():
    sound = umiak.sin(umiak.arange(24.0)).reshape([2, 12]) * 0.9
    umiak.audio.save("first.wav", sound, 8000)
    umiak.audio.save("last.wav", sound.T, 16000, False, "PCM_16")
    loaded = umiak.audio.load("first.wav"), umiak.audio.load("last.wav", 2, 5, False, False)
    return loaded, vars(umiak.audio.info("last.wav")), Path("first.wav").read_bytes().hex()


def backends():
    home = umiak.audio.backends
    return (
        home.list_available_backends(),
        home.set_backend("wave_backend"),
        home.get_current_backend(),
    )


SHAPES = [
    *("bartlett", "bohman", "cosine", "taylor", "triang", "tukey"),
    *(("exponential", None, 2), ("gaussian", 1.5), ("general_cosine", [0.5, 0.3, 0.1])),
    *(("general_gaussian", 1.5, 2), ("general_hamming", 0.6), ("kaiser", 3.0)),
    *(("taylor", 3, 20, False), ("tukey", 0), ("tukey", 2)),
]


def shapes():
    get = umiak.audio.functional.get_window
    windows = [get(shape, *size) for shape in SHAPES for size in ((7,), (7, False), (1,))]
    return umiak.concat([*windows, get(("exponential", 1, 2), 4)])


WINDOWS = [("hann", 8), ("hamming", 7, False), ("blackman", 5, True, "float32"), ("nuttall", 6)]

SCENARIOS = [
    function("get_window", *(lambda window=window: window for window in WINDOWS)),
    Scenario("audio.functional.get_window:shapes", shapes),
    function("create_dct", lambda: (3, 5), lambda: (2, 4, None, "float64")),
    Scenario("audio.load", round_trip),
    Scenario("audio.backends.set_backend", backends),
    scale("hz_to_mel", 0.0, 440.0, 5000.0),
    scale("mel_to_hz", 0.0, 9.0, 40.0),
    function("mel_frequencies", tuple, lambda: (5, 100.0, 900.0, True, "float64")),
    function("fft_frequencies", lambda: (8000, 16), lambda: (8000, 7, "float64")),
    function(
        "compute_fbank_matrix",
        lambda: (16000, 128, 10),
        lambda: (8000, 64, 4, 200.0, 3000.0, True, 2, "float64"),
    ),
    function("power_to_db", lambda: (powers(),), lambda: (powers(), 2.0, 1e-3, None)),
    Scenario("audio.features.LogMelSpectrogram:chirp", features, slack=10),
]
