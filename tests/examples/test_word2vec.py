import re

import numpy as np
import pytest

from tests.processes import EXAMPLES, RUN, output, python


def word2vec(*arguments):
    return python(*RUN, EXAMPLES / "word2vec.py", *arguments)


def neighbours(done):
    lines = output(done).split("nearest neighbours:\n")[1].splitlines()
    return {
        word: others.split(", ") for word, others in (line.strip().split(": ") for line in lines)
    }


def two_topics(first, second, space=" "):
    """Text in which a word keeps company only with those of its own topic."""
    rng = np.random.default_rng(0)
    return "\n".join(space.join(rng.choice(list(topic), 60)) for topic in [first, second] * 40)


def test_it_learns_from_pythons_documentation():
    done = word2vec()
    assert "right" in neighbours(done)["left"]
    losses = [float(x) for x in re.findall(r"^epoch \d+ .* loss (\S+)$", done.stdout, re.MULTILINE)]
    assert len(losses) == 30
    assert losses[-1] < 0.85 * losses[0]


@pytest.mark.parametrize(
    ("first", "second", "space"),
    [
        ("кот пёс конь лев волк заяц ёж", "один два три пять шесть семь сто", " "),
        ("किताब पानी हिन्दी दिल्ली नदी सूरज हवा", "one two three four five six ten", ", "),
        ("猫 狗 马 牛 羊 鸡 鱼", "一 二 三 四 五 六 七", ""),
    ],
    ids=["cyrillic", "devanagari", "chinese"],
)
def test_it_finds_topics_in_any_script(tmp_path, first, second, space):
    word, *fellows = first.split()
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(two_topics(first.split(), second.split(), space), "utf-8")
    assert sorted(neighbours(word2vec(corpus, "--words", word))[word]) == sorted(fellows)


def test_a_byte_order_mark_and_windows_lines_change_nothing(tmp_path):
    text = two_topics("abcdefg", "tuvwxyz")
    (tmp_path / "clean").write_text(text, "utf-8")
    (tmp_path / "windows").write_text(text, "utf-8-sig", newline="\r\n")
    assert neighbours(word2vec(tmp_path / "windows")) == neighbours(word2vec(tmp_path / "clean"))


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), ("café".encode("utf-16"), "not UTF-8"), (b"a few words", "too small")],
)
def test_a_bad_corpus_gets_one_line(tmp_path, content, message):
    corpus = tmp_path / "corpus.txt"
    if content is not None:
        corpus.write_bytes(content)
    done = word2vec(corpus)
    assert done.returncode == 1
    assert re.fullmatch(f"word2vec: .*{message}.*\n", done.stderr)
