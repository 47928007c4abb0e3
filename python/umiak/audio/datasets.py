"""Published recordings with labels. An archive is downloaded once, into Paddle's cache folder."""

import csv
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from umiak._core import Tensor
from umiak.audio import features
from umiak.audio._wave import load
from umiak.io import Dataset
from umiak.utils import download

__path__: list[str] = []  # For the paths below this one.
__all__ = ["ESC50", "TESS"]

_FEATURES: dict[str, Callable[..., Any]] = {
    "raw": lambda sr: lambda sound: sound,
    "spectrogram": lambda sr, **settings: features.Spectrogram(**settings),
    "melspectrogram": features.MelSpectrogram,
    "logmelspectrogram": features.LogMelSpectrogram,
    "mfcc": features.MFCC,
}
_ESC50_LABELS = (
    "Dog/Rooster/Pig/Cow/Frog/Cat/Hen/Insects (flying)/Sheep/Crow/Rain/Sea waves/"
    "Crackling fire/Crickets/Chirping birds/Water drops/Wind/Pouring water/Toilet flush/"
    "Thunderstorm/Crying baby/Sneezing/Clapping/Breathing/Coughing/Footsteps/Laughing/"
    "Brushing teeth/Snoring/Drinking, sipping/Door knock/Mouse click/Keyboard typing/"
    "Door, wood creaks/Can opening/Washing machine/Vacuum cleaner/Clock alarm/Clock tick/"
    "Glass breaking/Helicopter/Chainsaw/Siren/Car horn/Engine/Train/Church bells/Airplane/"
    "Fireworks/Hand saw"
)
_TESS_LABELS = "angry disgust fear happy neutral ps sad"


class AudioClassificationDataset(Dataset[tuple[Tensor, int]]):
    """Pairs of a file's first channel, or its features by the keywords, and its label."""

    def __init__(
        self,
        files: list[str],
        labels: list[int],
        feat_type: str = "raw",
        sample_rate: int | None = None,
        **kwargs: Any,
    ) -> None:
        if feat_type not in _FEATURES:
            raise RuntimeError(
                f"feat_type must be one of {', '.join(_FEATURES)}, got {feat_type!r}"
            )
        self.files, self.labels, self.feat_type = files, labels, feat_type
        self.sample_rate, self.feat_config = sample_rate, kwargs

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        sound, self.sample_rate = load(self.files[index])
        extract = _FEATURES[self.feat_type](sr=self.sample_rate, **self.feat_config)
        return extract(sound[:1])[0], self.labels[index]


def _unpacked(folder: str, archive: Mapping[str, str]) -> Path:
    """Returns the dataset's folder in the cache, and downloads it unless it is there."""
    path = Path(download.DATA_HOME, folder)
    if path.is_dir():
        return path
    contents = Path(download.get_path_from_url(archive["url"], download.DATA_HOME, archive["md5"]))
    return contents / folder if (contents / folder).is_dir() else contents


def _chosen(
    recordings: Iterable[tuple[Path, int, int]], mode: str, split: int
) -> tuple[list[str], list[int]]:
    """Of files with their labels and folds: fold `split`, or for training all the others."""
    kept = [
        (file, label) for file, label, fold in recordings if (fold != split) == (mode == "train")
    ]
    return [str(file) for file, _ in kept], [label for _, label in kept]


def _check_split(dataset: str, split: int, folds: int) -> None:
    if split not in range(1, folds + 1):
        raise AssertionError(f"{dataset}: split must be from 1 to {folds}, got {split!r}")


class ESC50(AudioClassificationDataset):
    """Karol Piczak's 2,000 clips of everyday sounds, in 50 classes and five folds."""

    archive: Mapping[str, str] = {
        "url": "https://paddleaudio.bj.bcebos.com/datasets/ESC-50-master.zip",
        "md5": "7771e4b9d86d0945acce719c7a59305a",
    }
    label_list = _ESC50_LABELS.split("/")

    def __init__(
        self,
        mode: str = "train",
        split: int = 1,
        feat_type: str = "raw",
        archive: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        _check_split("ESC50", split, 5)
        home = _unpacked("ESC-50-master", archive or self.archive)
        with open(home / "meta/esc50.csv", encoding="utf-8-sig", newline="") as table:
            recordings = [
                (home / "audio" / row["filename"], int(row["target"]), int(row["fold"]))
                for row in csv.DictReader(table)
            ]
        super().__init__(*_chosen(recordings, mode, split), feat_type, **kwargs)


class TESS(AudioClassificationDataset):
    """The Toronto emotional speech set: 2,800 spoken words, in seven emotions.

    The files are dealt to the folds in turn, in the order of their paths.
    """

    archive: Mapping[str, str] = {
        "url": "https://bj.bcebos.com/paddleaudio/datasets/TESS_Toronto_emotional_speech_set.zip",
        "md5": "1465311b24d1de704c4c63e4ccc470c7",
    }
    label_list = _TESS_LABELS.split()

    def __init__(
        self,
        mode: str = "train",
        n_folds: int = 5,
        split: int = 1,
        feat_type: str = "raw",
        archive: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        _check_split("TESS", split, n_folds)
        home = _unpacked("TESS_Toronto_emotional_speech_set", archive or self.archive)
        recordings = [
            (file, self.label_list.index(file.stem.rpartition("_")[2]), i % n_folds + 1)
            for i, file in enumerate(sorted(home.rglob("[!.]*.wav")))
        ]
        super().__init__(*_chosen(recordings, mode, split), feat_type, **kwargs)
