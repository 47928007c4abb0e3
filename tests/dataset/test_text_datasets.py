"""The scenarios hold `text`'s datasets to Paddle's. These are the cases that they leave."""

import pytest

from tests.dataset.published_files import CAPTIONS
from tests.scenarios.image_files import tar
from umiak import text
from umiak.vision.datasets import VOC2012


def test_wmt16_translates_from_the_chosen_language_and_writes_nothing(tmp_path):
    path = tmp_path / "wmt16.tar.gz"
    path.write_bytes(tar({name: lines.encode() for name, lines in CAPTIONS.items()}))
    dataset = text.WMT16(path, "test", 4, 4, "de")
    assert [field.tolist() for field in dataset[0]] == [[0, 3, 2, 1], [0, 3, 2], [3, 2, 1]]
    assert (len(dataset), dataset.get_dict("de")["ein"], dataset.get_dict("en", True)[3]) == (
        1,
        3,
        "a",
    )
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", [text.Imdb, text.Movielens, text.UCIHousing, VOC2012])
def test_a_damaged_file_is_refused_by_its_name(kind, tmp_path):
    (tmp_path / "damaged").write_bytes(b"no archive")
    with pytest.raises(ValueError, match="damaged cannot be read"):
        kind(tmp_path / "damaged")
    with pytest.raises(AssertionError, match="needs its files' paths"):
        kind(download=False)
