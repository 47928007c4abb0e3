"""The readers of `dataset`, on tiny archives in the formats of the real ones.

The samples expected are those that Paddle 1.8.5 gives for the same archives, except in the tests
that name a difference. Where Paddle numbers the members of a set, in an order that changes from one
process to the next, its ids are renumbered in sorted order.
"""

import os
import pickle
import re
from itertools import islice

import numpy as np
import pytest

import umiak.dataset
from tests.dataset.published_files import cifar_batch, fill_cache, md5, photo
from tests.processes import output, python
from tests.scenarios.image_files import tar
from umiak.dataset import (
    cifar,
    common,
    conll05,
    flowers,
    imdb,
    imikolov,
    mnist,
    movielens,
    uci_housing,
    wmt16,
)


@pytest.fixture(autouse=True)
def served(monkeypatch):
    """The URLs that can be downloaded, with their contents. Nothing reaches the network."""
    pages = {}

    def answer(transport, request):
        return httpx.Response(200, stream=httpx.ByteStream(pages[str(request.url)]))

    httpx = pytest.importorskip("httpx")
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    monkeypatch.setattr("umiak.utils.download._PAUSES_SECONDS", ())
    return pages


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """Fills the cache with a dataset's files, with other contents for any of their parts."""
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
    return lambda module, changed=None: fill_cache(module, changed or {}, monkeypatch.setattr)


def test_the_package_loads_its_modules_on_first_use_and_writes_nothing(tmp_path):
    source = """
import sys, umiak
umiak.install_as_paddle()
import paddle.dataset
print("numpy" in sys.modules)
import paddle.dataset.conll05 as conll05
modules = [getattr(paddle.dataset, name) for name in paddle.dataset.__all__]
print(conll05 in modules, {"scipy", "cv2", "PIL"} & set(sys.modules))
print(paddle.dataset.common.DATA_HOME)
"""
    printed = output(python("-c", source, HOME=str(tmp_path)))
    assert printed == f"False\nTrue set()\n{tmp_path}/.cache/paddle/dataset\n"
    assert list(tmp_path.iterdir()) == []


def test_a_missing_dataset_blames_umiak():
    with pytest.raises(AttributeError, match="umiak does not implement paddle.dataset.voc2012"):
        _ = umiak.dataset.voc2012


@pytest.mark.parametrize("save_name", [None, "renamed"])
def test_a_download_is_checked_and_then_kept(tmp_path, served, save_name):
    url, path = "https://data.invalid/set.txt", tmp_path / "mine" / (save_name or "set.txt")
    path.parent.mkdir()
    path.write_bytes(b"stale")
    served[url] = b"wrong"
    with pytest.raises(RuntimeError, match="set.txt has the MD5 sum"):
        common.download(url, "mine", md5(b"right"), save_name)
    assert path.read_bytes() == b"stale"
    served[url] = b"right"
    assert common.download(url, "mine", md5(b"right"), save_name) == str(path)
    served.clear()
    assert common.download(url, "mine", md5(b"right"), save_name) == str(path)
    assert common.md5file(path) == md5(b"right")
    assert {x for x in path.parent.iterdir() if x.name != ".umiak-sources"} == {path}


@pytest.mark.parametrize(
    ("part", "step", "digest"),
    [
        (mnist.train, 1, "2fe1b259cc8f7449da08338e52e83e4f"),
        (mnist.test, 3, "600d63a465530d867a3a41c727f8aba8"),
    ],
)
def test_mnist_gives_flat_pixels_around_zero(store, part, step, digest):
    store(mnist)
    images, labels = zip(*part()(), strict=True)
    assert (images[0].shape, images[0].dtype, images[0][0]) == ((784,), "float32", -1)
    assert md5(np.stack(images).tobytes()) == digest
    assert repr(list(labels)) == repr([i * step % 10 for i in range(100)])


@pytest.mark.parametrize(
    ("part", "labels"),
    [
        (cifar.train10, [3, 4, 1, 2]),
        (cifar.test10, [9, 8]),
        (cifar.train100, [99, 50]),
        (cifar.test100, [20, 30]),
    ],
)
def test_cifar_gives_flat_planes_in_the_archives_order(store, part, labels):
    store(cifar)
    for (image, label), expected in zip(part()(), labels, strict=True):
        assert (label, type(label)) == (expected, int)
        pixels = ((np.arange(3072) + label) % 256 / 255).astype("float32")
        np.testing.assert_array_equal(image, pixels, strict=True)
    assert [label for _, label in islice(part(cycle=True)(), 3 * len(labels))] == 3 * labels


def test_cifar_runs_no_code_from_a_batch(store):
    store(cifar, {"data_batch_2": pickle.dumps(os.getcwd)})
    with pytest.raises(ValueError, match="cifar-10-python.tar.gz cannot be read.*never runs code"):
        next(cifar.train10()())


def test_a_cycle_of_nothing_ends(store):
    store(cifar, {"test_batch": cifar_batch([])})
    assert list(cifar.test10(cycle=True)()) == []


def test_housing_is_scaled_over_all_rows_and_then_split(store):
    store(uci_housing)
    train, test = list(uci_housing.train()()), list(uci_housing.test()())
    assert [price.tolist() for _, price in train] == [[0.0], [3.5], [1.75], [0.5], [5.5]]
    assert [price.tolist() for _, price in test] == [[5.25], [5.5]]
    assert train[0][0][[0, 12]].tolist() == [-0.4017857142857143, -0.5844155844155844]
    assert test[1][0][[0, 12]].tolist() == [0.4107142857142857, 0.14285714285714282]
    assert train[0][0].shape == (len(uci_housing.feature_names),) == (13,)


def test_imdb_numbers_frequent_words_and_puts_positive_reviews_first(store):
    store(imdb)
    ids = imdb.build_dict(re.compile("aclImdb/train/(pos|neg)/"), 1)
    assert ids == {b"good": 0, b"a": 1, b"film": 2, "<unk>": 3}
    assert list(imdb.train(ids)()) == [([1, 0, 2, 3], 0), ([0, 0, 2], 0), ([3, 1, 3, 3], 1)]
    ids = imdb.word_dict()
    assert ids == {b"film": 0, "<unk>": 1}
    assert list(imdb.test(ids)()) == [([0] * 148 + [1] * 148, 0), ([1, 1, 0], 1)]


def test_imikolov_gives_ngrams_or_shifted_sentences(store):
    store(imikolov)
    ids, whole = imikolov.build_dict(1), imikolov.DataType.SEQ
    assert ids == {b"the": 0, "<e>": 1, "<s>": 2, b"cat": 3, b"<unk>": 4, b"sat": 5, "<unk>": 6}
    assert list(imikolov.train(ids, 5)()) == [
        (2, 0, 3, 5, 1),
        (2, 0, 4, 6, 0),
        (0, 4, 6, 0, 3),
        (4, 6, 0, 3, 1),
        (2, 0, 0, 4, 1),
    ]
    assert list(imikolov.test(ids, 3)()) == [(2, 0, 6), (0, 6, 5), (6, 5, 1), (2, 3, 1)]
    assert list(imikolov.train(ids, 4, whole)()) == [
        ([2, 0, 3, 5], [0, 3, 5, 1]),
        ([2, 0, 0, 4], [0, 0, 4, 1]),
    ]
    assert list(imikolov.test(ids, -1, whole)()) == [([2, 0, 6, 5], [0, 6, 5, 1]), ([2, 3], [3, 1])]


def test_unlike_in_paddle_a_word_may_be_as_frequent_as_the_marks(store):
    store(imikolov, {"ptb.train.txt": b"cat cat\n"})
    assert imikolov.build_dict(1) == {"<e>": 0, "<s>": 1, b"cat": 2, "<unk>": 3}


def test_movielens_describes_its_movies_and_users(store):
    store(movielens)
    assert movielens.movie_categories() == {"Animation": 0, "Comedy": 1, "Drama": 2}
    words = {"(boat": 0, "boat": 1, "toy": 2, "two)": 3, "été": 4}
    assert movielens.get_movie_title_dict() == words
    assert (movielens.max_job_id(), movielens.max_user_id(), movielens.max_movie_id()) == (16, 5, 7)
    movie, user = movielens.movie_info()[3], movielens.user_info()[2]
    assert (movie.title, movie.categories) == ("Été (Boat Two) ", ["Drama", "Comedy"])
    assert movie.value() == [3, [2, 1], [4, 0, 3]]
    assert (user.is_male, movielens.age_table[user.age], user.value()) == (True, 56, [2, 0, 6, 16])


def test_movielens_splits_the_ratings_by_a_seed(store):
    store(movielens)
    assert list(movielens.test()()) == [
        [5, 1, 0, 10, 3, [2, 1], [4, 0, 3], [5.0]],
        [2, 0, 6, 16, 7, [1, 0], [2, 1], [-3.0]],
        [5, 1, 0, 10, 7, [1, 0], [2, 1], [-1.0]],
    ]
    scores = [sample[-1][0] for sample in movielens.train()()]
    assert scores == [-3, -1, 1, 3, 5, -3, -1, 1, 3, 5, -3, -1, 1, 3, 1, 3, 5]
    others = movielens.test(rand_seed=3, test_ratio=0.2)()
    assert [sample[-1][0] for sample in others] == [-1, 3, -3, -1]


def test_unlike_in_paddle_the_split_and_the_programs_random_numbers_are_independent(store):
    store(movielens)
    undisturbed = list(movielens.train()())
    np.random.seed(5)
    drawn = [(sample, np.random.random()) for sample in movielens.train()()]
    assert drawn == list(zip(undisturbed, np.random.RandomState(5).rand(17), strict=True))


def test_conll05_gives_a_sample_for_each_predicate(store, tmp_path):
    store(conll05)
    words, verbs, labels = conll05.get_dict()
    assert (len(words), words["cat"], verbs) == (10, 3, {"try": 0, "give": 1})
    assert labels == {"B-A0": 0, "I-A0": 1, "B-A1": 2, "I-A1": 3, "B-V": 4, "I-V": 5, "O": 6}
    assert conll05.get_embedding() == str(tmp_path / "conll05st/conll05st%2Femb")
    sentence = [0, 9, 3, 4, 5, 6, 7]
    tried, give = ([[i] * 7 for i in ids] for ids in [(9, 3, 4, 5, 6, 0), (4, 5, 6, 7, 2, 1)])
    assert list(conll05.test()()) == [
        (sentence, *tried, [0, 1, 1, 1, 1, 1, 0], [0, 1, 1, 4, 2, 3, 3]),
        (sentence, *give, [0, 0, 0, 1, 1, 1, 1], [0, 1, 1, 6, 6, 4, 5]),
        ([0, 8], [1, 1], [1, 1], [0, 0], [8, 8], [2, 2], [0, 0], [1, 1], [4, 2]),
    ]


def test_wmt16_translates_either_way_and_skips_what_is_not_a_pair(store):
    store(wmt16)
    assert wmt16.get_dict("en", 6) == {"<s>": 0, "<e>": 1, "<unk>": 2, "a": 3, "two": 4, "dogs": 5}
    assert wmt16.get_dict("de", 5, True) == {0: "<s>", 1: "<e>", 2: "<unk>", 3: "ein", 4: "zwei"}
    assert list(wmt16.train(6, 100)()) == [
        ([0, 4, 5, 2, 1], [0, 4, 5], [4, 5, 1]),
        ([0, 3, 2, 2, 3, 2, 1], [0, 3, 6, 7, 3, 8], [3, 6, 7, 3, 8, 1]),
    ]
    assert list(wmt16.test(6, 100)()) == [([0, 3, 2, 1], [0, 3, 8], [3, 8, 1])]
    assert list(wmt16.validation(5, 6, "de")()) == [([0, 4, 2, 1], [0, 4, 2], [4, 2, 1])]


def test_wmt16_uses_a_whole_dictionary_that_paddle_left(store, tmp_path):
    store(wmt16)
    (tmp_path / "wmt16/en_5.dict").write_text("<s>\n<e>\n<unk>\na\ncat\n")
    (tmp_path / "wmt16/de_5.dict").write_text("<s>\n<e>\n")
    assert list(wmt16.test(5, 5)()) == [([0, 3, 4, 1], [0, 3, 2], [3, 2, 1])]


def corners(sample):
    """The blue and green of a flower's first and last pixels, and its class."""
    image, label = sample
    assert (image.shape, image.dtype, type(label)) == ((3 * 224 * 224,), "float32", int)
    pixels = image.reshape(3, -1).T + np.array([103.94, 116.78, 123.68])
    np.testing.assert_allclose(pixels, pixels.round(), atol=1e-4)
    return pixels[[0, -1], :2].round().tolist(), label


def test_flowers_for_testing_are_scaled_and_cropped_in_the_middle(store):
    store(flowers)
    assert list(map(corners, flowers.test()())) == [([[16, 16], [239, 239]], 4)]
    assert list(map(corners, flowers.valid()())) == [([[4, 20], [59, 76]], 0)]


def test_flowers_for_training_are_cropped_and_mirrored_at_random(store):
    store(flowers)
    np.random.seed(1)
    assert list(map(corners, islice(flowers.train(use_xmap=False, cycle=True)(), 4))) == [
        ([[12, 72], [235, 39]], 101),
        ([[9, 11], [232, 234]], 76),
        ([[15, 31], [238, 64]], 101),
        ([[1, 12], [224, 235]], 76),
    ]


@pytest.mark.parametrize("use_xmap", [False, True])
def test_a_flowers_mapper_is_given_the_files_bytes(store, use_xmap):
    store(flowers)
    samples = flowers.train(lambda sample: sample[::-1], 1, use_xmap)()
    assert sorted(samples) == [(76, photo(280, 256)), (101, photo(256, 300))]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wmt16.train(9, 9, "fr"), "must be 'en' or 'de', got 'fr'"),
        (lambda: wmt16.get_dict("en", 2), "size must be an integer of at least 3"),
        (lambda: imikolov.train({}, 0), "n must be an integer of at least 1"),
        (lambda: imikolov.train({}, 5, 3), "3 is not a valid DataType"),
        (lambda: flowers.test_mapper((b"text", 0)), "starts with b'text' is not an image"),
        (lambda: flowers.test_mapper((b"", 0)), "starts with b'' is not an image"),
    ],
)
def test_a_bad_argument_is_refused_before_any_download(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("module", "name", "call"),
    [
        (uci_housing, "housing.data", uci_housing.train),
        (imdb, "imdb%2FaclImdb_v1.tar.gz", imdb.word_dict),
        (movielens, "movielens%2Fml-1m.zip", movielens.train),
    ],
)
def test_a_file_in_another_format_is_named(store, module, name, call):
    store(module, {name: b"1 2 3"})
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        call()


def test_a_file_missing_from_an_archive_is_named(store):
    store(wmt16, {"wmt16.tar.gz": tar({"wmt16/val": b""})})
    with pytest.raises(ValueError, match="wmt16.tar.gz has no file named wmt16/train"):
        wmt16.get_dict("en", 5)


READERS = {
    cifar: cifar.test10,
    conll05: conll05.test,
    flowers: flowers.test,
    movielens: movielens.train,
    uci_housing: uci_housing.train,
    wmt16: lambda: wmt16.train(8, 8),
}
PIXELS = np.zeros((1, 3072), "uint8")


@pytest.mark.parametrize(
    ("module", "part", "data", "cause"),
    [
        (cifar, "test_batch", pickle.dumps({"data": PIXELS, "labels": [0.5]}), "'float' object"),
        (cifar, "test_batch", pickle.dumps({"data": PIXELS / 2, "labels": [0]}), "are float64"),
        (conll05, "test.wsj.props", b"try (V*)\n- *)\n" + b"\n" * 11, r"\*\) neither opens"),
        (flowers, "labels", bytes([1, 2, 3, 0]), r"one of labels is 0, outside \[1, 102\]"),
        (flowers, "trnid", bytes([0]), r"one of trnid is 0, outside \[1, 4\]"),
        (flowers, "trnid", bytes([5]), r"one of trnid is 5, outside \[1, 4\]"),
        (movielens, "users.dat", b"", "it lists no users"),
        (movielens, "users.dat", b"5::m::1::10::48067", r"KeyError\('m'\)"),
        (movielens, "users.dat", b"5::M::1::-1::48067", "a job is -1"),
        (movielens, "ratings.dat", b"5::7::9::0", r"a rating is 9, outside \[1, 5\]"),
        (uci_housing, "housing.data", b"1 " * 28, "a feature is the same in every row"),
        (uci_housing, "housing.data", b"1 " * 14 + b"2 " * 13 + b"nan", "a number is not finite"),
        (wmt16, "en_8.dict", b"\n".join(b"%d" % n for n in range(8)), "it must list .*<s>"),
        (wmt16, "en_8.dict", b"<s>\n<e>\n<unk>\n" + b"a\n" * 5, "it must list .* each once"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_part_that_would_give_wrong_samples_is_named(store, tmp_path, module, part, data, cause):
    store(module, {part: data})
    with pytest.raises(ValueError, match=f"{re.escape(str(tmp_path))}.* cannot be read.*{cause}"):
        list(READERS[module]()())


def test_unlike_in_paddle_a_mark_in_a_caption_keeps_its_id(store):
    store(wmt16, {"train": b"<unk> <unk> a\tein\n"})
    assert wmt16.get_dict("en", 4) == {"<s>": 0, "<e>": 1, "<unk>": 2, "a": 3}
