import hashlib
import io
import zipfile

import numpy as np
import pytest

from tests.audio.test_files import wav
from tests.vision.conftest import server as server
from umiak import audio
from umiak.utils import download

SOUND = wav((np.sin(np.arange(900)) * 9000).astype("int16").tobytes())


@pytest.fixture
def publish(server, monkeypatch):
    """Serves files as an archive on loopback, and returns the `archive` that names it."""
    monkeypatch.setattr(download, "DATA_HOME", str(server.cache))

    def serve(files):
        with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        data = server.files["sounds.zip"] = contents.getvalue()
        return {"url": server.url + "sounds.zip", "md5": hashlib.md5(data).hexdigest()}

    return serve


def test_esc50_holds_out_one_fold_and_is_downloaded_once(publish, server):
    table = "filename,fold,target\n" + "".join(f"{i}.wav,{i % 2 + 1},{i + 7}\n" for i in range(3))
    sounds = {f"ESC-50-master/audio/{i}.wav": SOUND for i in range(3)}
    archive = publish({"ESC-50-master/meta/esc50.csv": table, **sounds})
    train = audio.datasets.ESC50(split=2, archive=archive)
    assert [(sound.shape, label) for sound, label in train] == [([900], 7), ([900], 9)]
    [(features, label)] = audio.datasets.ESC50("dev", 2, "mfcc", archive, n_mfcc=5)
    wanted = audio.features.MFCC(8000, 5)(audio.load(io.BytesIO(SOUND))[0])[0]
    assert (features.tolist(), label, server.requests) == (wanted.tolist(), 8, ["sounds.zip"])
    assert len(train.label_list) == 50


def test_tess_deals_its_files_to_folds_in_order(publish):
    names = ["YAF_b_sad", "OAF_a_fear", "._OAF_a_fear", "OAF_b_ps", "YAF_a_angry"]
    archive = publish({f"TESS_Toronto_emotional_speech_set/{x}.wav": SOUND for x in names})
    assert audio.datasets.TESS("train", 3, archive=archive).labels == [5, 0]
    held_out = audio.datasets.TESS("dev", 3, 1, "spectrogram", archive, n_fft=64)
    assert [(x.shape, label) for x, label in held_out] == [([33, 2], 2), ([33, 2], 6)]
    with pytest.raises(AssertionError, match="from 1 to 3"):
        audio.datasets.TESS("dev", 3, 4, archive=archive)
