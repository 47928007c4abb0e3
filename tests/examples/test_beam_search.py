import re

from tests.processes import EXAMPLES, RUN, output, python


def accuracy(*arguments):
    printed = output(python(*RUN, EXAMPLES / "beam_search.py", *arguments))
    return float(re.search(r"^accuracy (\S+)%", printed, re.MULTILINE)[1])


def test_it_learns_to_reverse_digits():
    assert accuracy() > 95


def test_an_untrained_model_decodes_wrong_answers_with_a_beam_wider_than_its_vocabulary():
    assert accuracy("--steps", "1", "--beam-size", "20") < 10
