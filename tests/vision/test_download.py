import io
import os
from hashlib import md5
from pathlib import Path

import pytest

import umiak
from image_files import cifar, idx, pixels, tar, zipped
from umiak.utils.download import get_weights_path_from_url
from umiak.vision import datasets, models

GOOD = md5(b"weights").hexdigest()


def test_a_download_is_cached_until_it_is_damaged(server):
    server.files["w.pdparams"] = b"weights"
    for checksum in (GOOD, GOOD.upper(), None):
        path = Path(get_weights_path_from_url(f"{server.url}w.pdparams", checksum))
        assert (path, path.read_bytes()) == (server.cache / "w.pdparams", b"weights")
    assert len(server.requests) == 1
    path.write_bytes(b"wei")
    get_weights_path_from_url(f"{server.url}w.pdparams", GOOD)
    assert path.read_bytes() == b"weights"


@pytest.mark.parametrize(
    ("name", "checksum", "shortfall", "message"),
    [
        ("w", "0" * 32, 0, f"has the MD5 sum {GOOD}, not 000"),
        ("w", None, 5, "ended 5 bytes early"),
        ("absent", None, 0, "failed: HTTP Error 404"),
    ],
)
def test_a_failed_download_leaves_no_file(server, name, checksum, shortfall, message):
    server.files["w"], server.shortfall = b"weights", shortfall
    with pytest.raises(RuntimeError, match=f"{server.url}{name} {message}"):
        get_weights_path_from_url(server.url + name, checksum)
    assert os.listdir(server.cache) == []


def test_a_url_must_name_a_file_on_a_server(server):
    for url in (server.url, f"{server.url}..", str(server.cache / "w")):
        with pytest.raises(ValueError, match="needs the http or https URL of a file"):
            get_weights_path_from_url(url)
    assert server.requests == []


@pytest.mark.parametrize("folder", ["", "net/"])
@pytest.mark.parametrize(("name", "pack"), [("net.tar.gz", tar), ("net.zip", zipped)])
def test_an_archive_gives_its_contents(server, name, pack, folder):
    server.files[name] = pack({f"{folder}a": b"1", f"{folder}b": b"2"})
    path = get_weights_path_from_url(server.url + name)
    assert {file.name: file.read_bytes() for file in Path(path).iterdir()} == {"a": b"1", "b": b"2"}
    assert get_weights_path_from_url(server.url + name) == path


@pytest.mark.parametrize("data", [tar({"../../outside": b"1"}), b"<html>"], ids=["escapes", "page"])
def test_a_bad_archive_is_named_and_leaves_nothing(server, data):
    server.files["net.tar.gz"] = data
    with pytest.raises(ValueError, match="net.tar.gz cannot be unpacked"):
        get_weights_path_from_url(f"{server.url}net.tar.gz")
    assert os.listdir(server.cache) == ["net.tar.gz"]


@pytest.mark.parametrize(("mode", "stem"), [("train", "train"), ("test", "t10k")])
@pytest.mark.parametrize("kind", [datasets.MNIST, datasets.FashionMNIST])
def test_mnist_downloads_to_paddles_folder(server, monkeypatch, kind, mode, stem):
    monkeypatch.setattr(kind, "URL_PREFIX", server.url)
    images, labels = f"{stem}-images-idx3-ubyte.gz", f"{stem}-labels-idx1-ubyte.gz"
    server.files = {images: idx(pixels(3, 28, 28)), labels: idx(pixels(3))}
    with pytest.raises(RuntimeError, match="has the MD5 sum"):
        kind(mode=mode)
    for part, name in (("IMAGE", images), ("LABEL", labels)):
        monkeypatch.setattr(kind, f"{mode.upper()}_{part}_MD5", md5(server.files[name]).hexdigest())
    assert [label.item() for _, label in kind(mode=mode)] == pixels(3).tolist()
    assert sorted(os.listdir(server.cache / kind.NAME)) == [images, labels]


def test_cifar_downloads_to_paddles_folder(server, monkeypatch):
    server.files["c.tar.gz"] = data = cifar(["test_batch", "data_batch_1"], b"labels")
    monkeypatch.setattr(datasets.Cifar10, "_URL", f"{server.url}c.tar.gz")
    monkeypatch.setattr(datasets.Cifar10, "_MD5", md5(data).hexdigest())
    assert [label for _, label in datasets.Cifar10()] == [2, 3]
    assert os.listdir(server.cache / "cifar") == ["c.tar.gz"]


def test_pretrained_weights_are_downloaded_and_set(server, monkeypatch):
    state, file = models.resnet18().state_dict(), io.BytesIO()
    umiak.save(state, file)
    server.files["resnet18"] = file.getvalue()
    monkeypatch.setattr(models.resnet, "_WEIGHTS_URL", server.url + "{}")
    monkeypatch.setitem(models.resnet._WEIGHTS_MD5, "resnet18", md5(file.getvalue()).hexdigest())
    loaded = models.resnet18(pretrained=True).state_dict()
    assert all((loaded[key] == value).all() for key, value in state.items())
