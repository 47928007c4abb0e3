import gzip
import io
import os
import tarfile
from hashlib import md5
from pathlib import Path

import pytest

import umiak
from tests.scenarios.image_files import cifar, idx, pixels, tar, zipped
from umiak.utils.download import get_path_from_url, get_weights_path_from_url
from umiak.vision import datasets, models
from umiak.vision.models._parts import variant

GOOD = md5(b"weights").hexdigest()


def cached(folder):
    """All that a folder holds but for the record of its files' URLs."""
    return sorted(set(os.listdir(folder)) - {".umiak-sources"})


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
        ("w", None, 5, "failed: .*received 7 bytes, expected 12"),
        ("absent", None, 0, "failed: HTTP Error 404"),
    ],
)
def test_a_failed_download_leaves_no_file(server, name, checksum, shortfall, message):
    server.files["w"], server.shortfall = b"weights", shortfall
    with pytest.raises(RuntimeError, match=f"{server.url}{name} {message}"):
        get_weights_path_from_url(server.url + name, checksum)
    assert os.listdir(server.cache) == []


@pytest.mark.parametrize("fault", [503, 429, "hang up", "cut", "garble"])
def test_a_passing_fault_is_tried_again(server, fault):
    server.files["w"], server.faults = b"weights", [fault] * 4
    with pytest.raises(RuntimeError, match=f"{server.url}w "):
        get_weights_path_from_url(f"{server.url}w", GOOD)
    server.faults = [fault] * 3
    assert Path(get_weights_path_from_url(f"{server.url}w", GOOD)).read_bytes() == b"weights"
    assert (len(server.requests), cached(server.cache)) == (8, ["w"])


def test_a_refusal_is_not_tried_again_and_shows_no_secret(server, capsys):
    with pytest.raises(RuntimeError, match="404") as failure:
        get_weights_path_from_url(server.url.replace("//", "//me:secret@") + "w?key=secret")
    assert len(server.requests) == 1
    assert "secret" not in str(failure.value) + capsys.readouterr().err


def test_each_url_gives_its_own_file(server):
    names = [
        "a b",
        "模型",
        "w?id=1",
        "w?id=2",
        "w?path=a/x",
        "w?path=b/x",
        "?id=1",
        "w?" + "k" * 999,
    ]
    server.files = {name: name.encode() for name in names}
    for name in names * 2:
        assert Path(get_weights_path_from_url(server.url + name)).read_bytes() == name.encode()
    assert server.requests == names
    assert Path(get_weights_path_from_url(f"{server.url}a%20b#top")).read_bytes() == b"a b"


@pytest.mark.parametrize("sums", [(True, True), (True, False), (False, True), (False, False)])
def test_urls_with_one_file_name_keep_their_own_files(server, sums):
    server.files = {"a/w": b"first", "b/w": b"second"}
    for _ in range(2):
        paths = [
            Path(get_weights_path_from_url(server.url + name, md5(data).hexdigest() if x else None))
            for (name, data), x in zip(server.files.items(), sums, strict=True)
        ]
        assert [path.read_bytes() for path in paths] == [b"first", b"second"]
    assert (server.requests, paths[0]) == (["a/w", "b/w"], server.cache / "w")


def test_a_file_that_was_copied_into_the_cache_serves_the_first_url_and_its_mirrors(server):
    (server.cache / "w").write_bytes(b"weights")
    for name, checksum in ("a/w", None), ("b/w", GOOD), ("a/w", None):
        assert get_weights_path_from_url(server.url + name, checksum) == str(server.cache / "w")
    assert server.requests == []


@pytest.mark.parametrize("name", ["w", "w.gz"])
@pytest.mark.parametrize("is_sum_of_sent", [True, False, None])
def test_a_gzip_answer_gives_the_file_that_has_the_sum_or_suits_the_name(
    server, name, is_sum_of_sent
):
    server.files[name], server.encoding = gzip.compress(b"weights"), "gzip"
    is_kept = name == "w.gz" if is_sum_of_sent is None else is_sum_of_sent
    want = server.files[name] if is_kept else b"weights"
    checksum = None if is_sum_of_sent is None else md5(want).hexdigest()
    assert Path(get_weights_path_from_url(server.url + name, checksum)).read_bytes() == want


@pytest.mark.parametrize("exempt", ["127.0.0.1", "*", "other"])
def test_no_proxy_may_hold_ipv6_entries(server, monkeypatch, exempt):
    """The server is its own proxy, and as that is asked for a whole URL."""
    asked, answer = [], server.RequestHandlerClass.do_GET
    monkeypatch.setattr(
        server.RequestHandlerClass, "do_GET", lambda x: (asked.append(x.path), answer(x))
    )
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", f"::1,[::1], fd00::/8,::1/128,[::1]:80, {exempt}")
    server.files["w"] = b"weights"
    assert Path(get_weights_path_from_url(f"{server.url}w")).read_bytes() == b"weights"
    assert asked == [f"{server.url}w" if exempt == "other" else "/w"]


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


@pytest.mark.parametrize("inner", ["net/", ""])
def test_an_archive_lies_under_its_own_name_in_a_folder_that_is_given(server, tmp_path, inner):
    url, home = f"{server.url}net.tar", tmp_path / "models"
    for data, check_exist, wanted in ((b"1", True, b"1"), (b"2", True, b"1"), (b"3", False, b"3")):
        server.files["net.tar"] = tar({f"{inner}a": data, f"{inner}b": b""})
        assert get_path_from_url(url, home, check_exist=check_exist) == str(home / "net")
        assert (home / "net/a").read_bytes() == wanted
    assert get_path_from_url(url, home, decompress=False) == str(home / "net.tar")


def test_an_archive_leaves_a_folder_of_its_name_alone(server, tmp_path):
    server.files["net.tar"] = tar({"net/a": b"new"})
    (tmp_path / "net").mkdir()
    (tmp_path / "net/a").write_bytes(b"mine")
    assert Path(get_path_from_url(f"{server.url}net.tar", tmp_path), "a").read_bytes() == b"new"
    assert (tmp_path / "net/a").read_bytes() == b"mine"


def entries(*members, compression=""):
    """A tar archive of (name, type, link) entries, whose files hold b"1", with every right."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, kind, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.mode, info.size = kind, link, 0o7777, int(kind == FILE)
            archive.addfile(info, io.BytesIO(b"1"))
    return file.getvalue()


FILE, LINK, HARD_LINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


@pytest.mark.parametrize("name", ["net", "net.zip", "net.tar?key=a/b"])
@pytest.mark.parametrize("form", ["", "gz", "bz2", "xz", "zip"])
def test_an_archive_is_known_by_its_contents(server, name, form):
    server.files[name] = (
        zipped({"a": b"1"}) if form == "zip" else entries(("a", FILE, ""), compression=form)
    )
    assert Path(get_weights_path_from_url(server.url + name)).read_bytes() == b"1"


@pytest.mark.parametrize("data", [b"", bytes(2048), b"weights PK\5\6" + bytes(18), idx(pixels(3))])
def test_a_file_that_resembles_an_archive_stays_as_it_is(server, data):
    server.files["w"] = data
    assert get_weights_path_from_url(f"{server.url}w") == str(server.cache / "w")


def test_weights_that_are_an_archive_stay_whole(server):
    server.files["w.npz"] = zipped({"a.npy": b"1"})
    assert get_weights_path_from_url(f"{server.url}w.npz") == str(server.cache / "w.npz")


def test_links_within_an_archive_are_kept_and_special_rights_are_not(server):
    server.files["net"] = entries(
        ("./d/up", LINK, "../a"),
        ("/a", FILE, ""),
        ("b", HARD_LINK, "/a"),
        ("e", LINK, "d"),
        ("d/top", LINK, ".."),
        ("past", LINK, "d/top/../../a"),
    )
    home = Path(get_weights_path_from_url(f"{server.url}net"))
    assert [(home / name).read_bytes() for name in ("a", "b", "e/up", "past")] == [b"1"] * 4
    assert (home / "a").stat().st_mode & 0o7777 == 0o755


TWO_FILES = entries(("a", FILE, ""), ("b", FILE, ""))

BAD_ARCHIVES = {
    "cut in a header": TWO_FILES[:1100],
    "cut before a header": TWO_FILES[:1024],
    "cut and then compressed": gzip.compress(TWO_FILES[:1100]),
    "garbled header": TWO_FILES[:1024] + b"x" + TWO_FILES[1025:],
    "wrong checksum": gzip.compress(TWO_FILES)[:-8] + bytes(8),
    "escapes": tar({"../../outside": b"1"}),
    "page": b"<html>",
    "cut": tar({"a": bytes(pixels(99, 99))})[:-99],
    "link up": entries(("d/a", LINK, "../../a")),
    "link to the root": entries(("a", LINK, "/")),
    "through a link": entries(("a", LINK, "."), ("a/b", LINK, "..")),
    "hard link out": entries(("a", HARD_LINK, "../../net.tar.gz")),
    "pipe": entries(("a", tarfile.FIFOTYPE, "")),
}


@pytest.mark.parametrize("fault", BAD_ARCHIVES)
def test_a_bad_archive_is_named_and_leaves_nothing(server, fault):
    server.files["net.tar.gz"] = BAD_ARCHIVES[fault]
    with pytest.raises(ValueError, match="net.tar.gz cannot be unpacked"):
        get_weights_path_from_url(f"{server.url}net.tar.gz")
    assert cached(server.cache) == ["net.tar.gz"]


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
    assert cached(server.cache / kind.NAME) == [images, labels]


def test_cifar_downloads_to_paddles_folder(server, monkeypatch):
    server.files["c.tar.gz"] = data = cifar(["test_batch", "data_batch_1"], b"labels")
    monkeypatch.setattr(datasets.Cifar10, "_URL", f"{server.url}c.tar.gz")
    monkeypatch.setattr(datasets.Cifar10, "_MD5", md5(data).hexdigest())
    assert [label for _, label in datasets.Cifar10()] == [2, 3]
    assert cached(server.cache / "cifar") == ["c.tar.gz"]


def test_a_dataset_whose_archive_is_cut_in_a_header_is_refused(tmp_path):
    data = gzip.decompress(cifar(["data_batch_1", "data_batch_2"], b"labels"))
    (tmp_path / "c.tar").write_bytes(data[: data.index(b"data_batch_2") + 50])
    with pytest.raises(ValueError, match="c.tar cannot be read: it is cut off"):
        datasets.Cifar10(tmp_path / "c.tar")


def test_pretrained_weights_are_downloaded_and_set(server):
    state, file = models.resnet18().state_dict(), io.BytesIO()
    umiak.save(state, file)
    server.files["resnet18"] = file.getvalue()
    url, md5sum = server.url + "resnet18", md5(file.getvalue()).hexdigest()
    loaded = variant("resnet18", models.resnet18, url, md5sum)(pretrained=True).state_dict()
    assert all((loaded[key] == value).all() for key, value in state.items())
