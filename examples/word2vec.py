"""Trains word vectors on a text file by skip-gram with negative sampling, then shows neighbours.

This is an ordinary Paddle program:

    umiak run examples/word2vec.py [CORPUS.txt]
"""

import argparse
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from numpy.typing import NDArray

Ids = NDArray[np.int64]

DIMENSIONS = 64
BATCH = 512
CONTEXTS = 4  # true neighbours drawn for each word
NEGATIVES = 12  # and random words
WINDOW = 4
MIN_COUNT = 5
MIN_VOCABULARY = 10
COMMON_SHARE = 1e-3  # words that make up more of the text than this are thinned out
PYTHON_WORDS = ["integer", "tuple", "exception", "loop", "class", "left", "true", "breakpoint"]
# These scripts put no spaces between words, so each character counts as one.
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def read_corpus(path: Path | None) -> str:
    """Returns the file's text, or by default the documentation that ships with Python."""
    if path is None:
        from pydoc_data.topics import topics

        return "\n".join(topics.values())
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        sys.exit(f"word2vec: cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        sys.exit(f"word2vec: {path} is not UTF-8 text ({error.reason} at byte {error.start})")


def split_words(text: str) -> list[str]:
    """Returns the runs of letters and their marks, in lower case."""

    def spaced(character: str) -> str:
        category = unicodedata.category(character)
        if category[0] not in "LM":
            return "" if category == "Cf" else " "  # Cf: soft hyphens and joiners, within words
        return (
            f" {character} " if unicodedata.name(character, "").startswith(UNSPACED) else character
        )

    text = unicodedata.normalize("NFC", text).lower()
    return text.translate({ord(character): spaced(character) for character in set(text)}).split()


def encode(words: list[str]) -> tuple[list[str], Ids]:
    """Returns the vocabulary, commonest first, and the text as ids without its rare words."""
    vocabulary = [word for word, count in Counter(words).most_common() if count >= MIN_COUNT]
    if len(vocabulary) < MIN_VOCABULARY:
        sys.exit(
            f"word2vec: the corpus is too small: {len(vocabulary)} of its words occur {MIN_COUNT} "
            f"times or more, and {MIN_VOCABULARY} must"
        )
    ids = {word: number for number, word in enumerate(vocabulary)}
    return vocabulary, np.array([ids[word] for word in words if word in ids], dtype="int64")


class Sampler:
    """Draws each epoch's words, and for each word its contexts followed by its negatives."""

    def __init__(self, text: Ids, seed: int) -> None:
        counts = np.bincount(text)
        self.text = text
        self.rng = np.random.default_rng(seed)
        # In a small vocabulary every word is common, and only those above the average are thinned.
        common = max(COMMON_SHARE * len(text), counts.mean())
        self.keep = np.sqrt(common / counts)[text]
        self.noise = np.repeat(np.arange(len(counts)), np.ceil(counts**0.75).astype("int64"))
        distances = np.repeat(np.arange(1, WINDOW + 1), np.arange(WINDOW, 0, -1))
        self.offsets = np.concatenate([distances, -distances])

    def epoch(self) -> Iterator[tuple[float, Ids, Ids]]:
        """Yields the share of the epoch that is done, a batch of words and their targets."""
        text = self.text[self.rng.random(len(self.text)) < self.keep]
        order = self.rng.permutation(len(text))
        for start in range(0, len(order), BATCH):
            positions = order[start : start + BATCH]
            nearby = positions[:, None] + self.rng.choice(self.offsets, (len(positions), CONTEXTS))
            negatives = self.rng.choice(self.noise, (len(positions), NEGATIVES))
            targets = np.hstack([text.take(nearby, mode="wrap"), negatives])
            yield start / len(order), text[positions], targets


class SkipGram(paddle.nn.Layer):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.words = paddle.nn.Embedding(vocabulary_size, DIMENSIONS, sparse=True)
        self.contexts = paddle.nn.Embedding(vocabulary_size, DIMENSIONS, sparse=True)
        self.signs = paddle.to_tensor([1.0] * CONTEXTS + [-1.0] * NEGATIVES)

    def forward(self, words: paddle.Tensor, targets: paddle.Tensor) -> paddle.Tensor:
        """Returns the mean loss of telling a word's contexts from its negatives."""
        scores = paddle.matmul(self.contexts(targets), self.words(words).unsqueeze(2)).squeeze(2)
        return -F.log_sigmoid(scores * self.signs).mean()


def train(model: SkipGram, sampler: Sampler, epochs: int) -> None:
    optimizer = paddle.optimizer.Adagrad(0.15, epsilon=1e-8, parameters=model.parameters())
    for epoch in range(1, epochs + 1):
        losses = []
        started = reported = time.perf_counter()
        for done, words, targets in sampler.epoch():
            loss = model(paddle.to_tensor(words), paddle.to_tensor(targets))
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            losses.append(loss.item())
            if time.perf_counter() - reported > 2:
                reported = time.perf_counter()
                print(f"  {done:.0%}", flush=True)
        seconds = time.perf_counter() - started
        print(f"epoch {epoch} of {epochs}  {seconds:.2f} s  loss {np.mean(losses):.4f}", flush=True)


@paddle.no_grad()
def show_neighbours(model: SkipGram, vocabulary: list[str], words: list[str]) -> None:
    vectors = model.words.weight - model.words.weight.mean(axis=0)
    vectors = vectors / paddle.linalg.norm(vectors, axis=1, keepdim=True)
    ids = paddle.to_tensor([vocabulary.index(word) for word in words])
    similarity = paddle.matmul(paddle.gather(vectors, ids), vectors, transpose_y=True)
    similarity[paddle.arange(len(words)), ids] = -1.0
    _, nearest = paddle.topk(similarity, 6)
    print("nearest neighbours:")
    for word, row in zip(words, nearest.tolist(), strict=True):
        print(f"  {word}: {', '.join(vocabulary[number] for number in row)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains word vectors on a text file.")
    parser.add_argument("corpus", nargs="?", type=Path, help="UTF-8 text; Python's docs by default")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--words", nargs="+", default=[], help="show these words' neighbours")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.epochs < 1 or args.seed < 0:
        parser.error("--epochs must be positive, and --seed must not be negative")

    vocabulary, text = encode(split_words(read_corpus(args.corpus)))
    words = split_words(" ".join(args.words))
    if absent := [word for word in words if word not in vocabulary]:
        sys.exit(f"word2vec: the corpus has {absent[0]!r} fewer than {MIN_COUNT} times")
    if not words and args.corpus is None:
        words = [word for word in PYTHON_WORDS if word in vocabulary]
    if not words:
        # The very commonest words are mostly grammar.
        words = vocabulary[min(len(vocabulary) // 20, 100) :][:8]
    print(f"{len(text)} words, {len(vocabulary)} distinct")

    paddle.seed(args.seed)
    model = SkipGram(len(vocabulary))
    started = time.perf_counter()
    train(model, Sampler(text, args.seed), args.epochs)
    print(f"trained in {time.perf_counter() - started:.1f} s")
    show_neighbours(model, vocabulary, words)


if __name__ == "__main__":
    main()
