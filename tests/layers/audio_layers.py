from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X

SOUND = X(2, 40)
FRAMING = {"n_fft": 16, "hop_length": 5, "win_length": 11, "window": "hamming", "power": 1.5}
BANDS = {"sr": 8000, "n_mels": 3, "f_min": 300, "f_max": 3000, "htk": True, "norm": 1}


def feature(name, **more):
    uses = [
        Use(Args(n_fft=16, hop_length=4), SOUND),
        Use(Args(**FRAMING, center=False, **more), SOUND),
        Use(Args(**FRAMING, pad_mode="constant"), SOUND),
    ]
    precise = Use(Args(**FRAMING, dtype="float64"), SOUND)
    path = f"audio.features.{name}"
    return Layer(path, uses, ["float32"], 20), Layer(f"{path}:float64", [precise], ["float64"], 20)


LAYERS = [
    *feature("Spectrogram"),
    *feature("MelSpectrogram", **BANDS),
    *feature("LogMelSpectrogram", **BANDS, ref_value=2, amin=0.01, top_db=5),
    *feature("MFCC", **BANDS, n_mfcc=2, ref_value=2, amin=0.01, top_db=5),
]
