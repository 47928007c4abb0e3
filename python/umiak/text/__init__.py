"""Standard sets of text, and decoding the best sequence of tags."""

from umiak.text import datasets
from umiak.text._viterbi import ViterbiDecoder, viterbi_decode
from umiak.text.datasets import WMT14, WMT16, Conll05st, Imdb, Imikolov, Movielens, UCIHousing

__all__ = [
    "WMT14",
    "WMT16",
    "Conll05st",
    "Imdb",
    "Imikolov",
    "Movielens",
    "UCIHousing",
    "ViterbiDecoder",
    "datasets",
    "viterbi_decode",
]
