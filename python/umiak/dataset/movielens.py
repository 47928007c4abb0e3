"""MovieLens 1M (Harper and Konstan, of GroupLens Research).

A sample is a list: a user's `value()`, a movie's `value()`, and a list of one score, which is twice
the stars less five.
"""

import functools
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from umiak.dataset import common
from umiak.dataset._vocabulary import numbered
from umiak.reader import _Reader
from umiak.utils import _archive
from umiak.utils._archive import within

__all__ = [
    "age_table",
    "get_movie_title_dict",
    "max_job_id",
    "max_movie_id",
    "max_user_id",
    "movie_categories",
    "movie_info",
    "test",
    "train",
    "user_info",
]

URL = "https://dataset.bj.bcebos.com/movielens%2Fml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"

age_table = [1, 18, 25, 35, 45, 50, 56]


@dataclass
class MovieInfo:
    """A movie. Its title stops before the year."""

    index: int
    categories: list[str]
    title: str
    _category_ids: list[int] = field(repr=False)
    _title_ids: list[int] = field(repr=False)

    def value(self) -> list[Any]:
        """Returns the movie's id, the ids of its categories and those of its title's words."""
        return [self.index, self._category_ids.copy(), self._title_ids.copy()]


@dataclass
class UserInfo:
    """A user, whose age is a position in `age_table`."""

    index: int
    is_male: bool
    age: int
    job_id: int

    def value(self) -> list[int]:
        """Returns the user's id, 0 for a man or 1 for a woman, the age and the job."""
        return [self.index, int(not self.is_male), self.age, self.job_id]


class _Catalog(NamedTuple):
    movies: dict[int, MovieInfo]
    users: dict[int, UserInfo]
    categories: dict[str, int]
    title_words: dict[str, int]


def train(*, rand_seed: int = 0, test_ratio: float = 0.1) -> _Reader[list[Any]]:
    """Returns a reader of the ratings that `test` leaves."""
    return _reader(rand_seed, test_ratio, is_test=False)


def test(*, rand_seed: int = 0, test_ratio: float = 0.1) -> _Reader[list[Any]]:
    """Returns a reader of about `test_ratio` of the ratings, which the seed chooses."""
    return _reader(rand_seed, test_ratio, is_test=True)


def movie_info() -> dict[int, MovieInfo]:
    """Returns the movies by id."""
    return _catalog().movies


def user_info() -> dict[int, UserInfo]:
    """Returns the users by id."""
    return _catalog().users


def movie_categories() -> dict[str, int]:
    """Returns the ids of the categories, which are numbered in sorted order."""
    return _catalog().categories


def get_movie_title_dict() -> dict[str, int]:
    """Returns the ids of the titles' words in lower case, which are numbered in sorted order."""
    return _catalog().title_words


def max_movie_id() -> int:
    """Returns the greatest id of a movie."""
    return max(movie_info())


def max_user_id() -> int:
    """Returns the greatest id of a user."""
    return max(user_info())


def max_job_id() -> int:
    """Returns the greatest id of a user's job."""
    return max(user.job_id for user in user_info().values())


def _records(path: str, table: str) -> Iterator[list[str]]:
    with zipfile.ZipFile(path) as archive:
        lines = archive.read(f"ml-1m/{table}.dat").splitlines()
    if not lines:
        raise ValueError(f"it lists no {table}")
    return (line.decode("latin1").strip().split("::") for line in lines)


def _user(record: list[str]) -> UserInfo:
    index, gender, age, job, _ = record
    is_male, bracket = {"M": True, "F": False}[gender], age_table.index(int(age))
    return UserInfo(within("a user's id", index, 0), is_male, bracket, within("a job", job, 0))


def _catalog() -> _Catalog:
    return _cached_catalog(common.download(URL, "movielens", MD5), MD5)


@functools.lru_cache(maxsize=1)
def _cached_catalog(path: str, md5sum: str) -> _Catalog:
    """The sum is part of the cache's key, since another archive may take the same path."""
    return _read_catalog(path)


def _read_catalog(path: str) -> _Catalog:
    with _archive.reading(path):
        users = {user.index: user for user in map(_user, _records(path, "users"))}
        listed = [
            (within("a movie's id", index, 0), kinds.split("|"), title[: title.rindex("(")])
            for index, title, kinds in _records(path, "movies")
        ]
    categories = numbered(sorted({kind for _, kinds, _ in listed for kind in kinds}))
    words = numbered(sorted({word for _, _, title in listed for word in title.lower().split()}))
    movies = {}
    for index, kinds, title in listed:
        title_ids = [words[word] for word in title.lower().split()]
        movies[index] = MovieInfo(index, kinds, title, [categories[k] for k in kinds], title_ids)
    return _Catalog(movies, users, categories, words)


def _ratings(
    path: str, catalog: _Catalog, seed: int, test_ratio: float, is_test: bool
) -> Iterator[list[Any]]:
    movies, users, _, _ = catalog
    # With a generator of its own, the program's draws cannot move a rating to the other set.
    draw = np.random.RandomState(seed).random_sample
    with _archive.reading(path):
        for user, movie, stars, _ in _records(path, "ratings"):
            if (draw() < test_ratio) == is_test:
                score = 2.0 * within("a rating", stars, 1, 5) - 5
                yield [*users[int(user)].value(), *movies[int(movie)].value(), [score]]


def _reader(seed: int, test_ratio: float, is_test: bool) -> _Reader[list[Any]]:
    path = common.download(URL, "movielens", MD5)
    catalog = _cached_catalog(path, MD5)
    return lambda: _ratings(path, catalog, seed, test_ratio, is_test)
