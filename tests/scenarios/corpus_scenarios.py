import gzip
import io
from pathlib import Path

import numpy as np
from PIL import Image

import umiak
from tests.scenarios.dataset_scenarios import samples
from tests.scenarios.image_files import pixels, tar, zipped
from tests.scenarios.scenario_table import Scenario

text, datasets = umiak.text, umiak.vision.datasets


def written(name, data):
    Path(name).write_bytes(data)
    return f"./{name}"


def png(*shape):
    stream = io.BytesIO()
    Image.fromarray(pixels(*shape)).save(stream, "png")
    return stream.getvalue()


def flowers():
    from scipy.io import savemat

    photos = tar({f"jpg/image_{n:05}.jpg": png(2, n, 3) for n in (1, 2, 3)})
    savemat("labels.mat", {"labels": np.uint8([[77, 1, 102]])})
    savemat("sets.mat", {"tstid": np.uint8([[3, 1]]), "valid": np.uint8([[2]])})
    files = written("flowers.tgz", photos), "labels.mat", "sets.mat"
    arrays = datasets.Flowers(*files, "valid", np.fliplr, False, "cv2")
    return samples(datasets.Flowers(*files)), samples(arrays)


def voc():
    files = {
        "ImageSets/Segmentation/trainval.txt": b"b\na\n",
        "ImageSets/Segmentation/val.txt": b"a",
    }
    for width, stem in enumerate("ab", 1):
        files[f"JPEGImages/{stem}.jpg"] = png(2, width, 3)
        files[f"SegmentationClass/{stem}.png"] = png(2, width)
    path = written("voc.tar", tar({f"VOCdevkit/VOC2012/{k}": data for k, data in files.items()}))
    arrays = datasets.VOC2012(path, "valid", np.flipud, False, "cv2")
    return samples(datasets.VOC2012(path)), samples(arrays)


def imdb():
    reviews = {
        "test/neg/0": b"Bad, bad film.",
        "train/neg/0": b"A film",
        "test/pos/0": b"Good film",
    }
    path = written("imdb.tgz", tar({f"aclImdb/{k}.txt": data for k, data in reviews.items()}))
    dataset = text.Imdb(path, "test", 1, False)
    return samples(dataset), dataset.word_idx


def imikolov():
    parts = {"train": b"a a a b\n", "valid": b"a b b a\n", "test": b"b c\na b a b\n"}
    path = written("ptb.tgz", tar({f"./simple-examples/data/ptb.{k}.txt": parts[k] for k in parts}))
    kinds = ("NGRAM", 4, "train"), ("seq", 3, "test")
    return [samples(text.Imikolov(path, *kind, 1, False)) for kind in kinds]


def movielens():
    tables = {
        "movies": b"7::Boat (1995)::Comedy\n",
        "users": b"5::F::1::10::48067\n2::M::56::16::70072\n",
        "ratings": b"".join(b"%d::7::%d::9\n" % ((5, 2)[i % 2], i + 1) for i in range(5)),
    }
    path = written("ml.zip", zipped({f"ml-1m/{name}.dat": data for name, data in tables.items()}))
    return [samples(text.Movielens(path, mode, 0.4, 1, False)) for mode in ("train", "test")]


def housing():
    np.savetxt("housing.data", np.random.uniform(1, 9, (5, 14)))
    return samples(text.UCIHousing("housing.data", "test", False))


def conll():
    layers = {"words": b"Try\nit\n\n", "props": b"try (V*)\n- *\n\n"}
    names = {layer: f"conll05st-release/test.wsj/{layer}/test.wsj.{layer}.gz" for layer in layers}
    corpus = tar({names[layer]: gzip.compress(data) for layer, data in layers.items()})
    parts = corpus, b"<unk>\nit\nbos\n", b"go\ntry\n", b"B-V\nO\n", b""
    dataset = text.Conll05st(*(written(str(i), data) for i, data in enumerate(parts)), False)
    return samples(dataset), dataset.get_dict(), dataset.get_embedding()


def wmt14():
    marks, pairs = b"<s>\n<e>\n<unk>\n", b"a b\tle la\nno pair\n" + b"a " * 79 + b"\tle\n"
    files = {"src.dict": marks + b"a\nb\n", "trg.dict": marks + b"la\nle\n", "gen/gen": pairs}
    path = written("wmt14.tgz", tar({f"wmt14/{name}": data for name, data in files.items()}))
    dataset = text.WMT14(path, "gen", 4, False)
    return samples(dataset), dataset.get_dict(), dataset.get_dict(True)


SCENARIOS = [
    Scenario("vision.datasets.Flowers", flowers),
    Scenario("vision.datasets.VOC2012", voc),
    Scenario("text.Imdb", imdb),
    Scenario("text.Imikolov", imikolov),
    Scenario("text.Movielens", movielens),
    Scenario("text.UCIHousing", housing),
    Scenario("text.Conll05st", conll),
    Scenario("text.WMT14", wmt14),
]
