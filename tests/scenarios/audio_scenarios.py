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


WINDOWS = [("hann", 8), ("hamming", 7, False), ("blackman", 5, True, "float32"), ("nuttall", 6)]

SCENARIOS = [
    function("get_window", *(lambda window=window: window for window in WINDOWS)),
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
