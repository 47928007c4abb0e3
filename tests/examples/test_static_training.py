from tests.processes import EXAMPLES, RUN, output, python


def test_the_example_learns():
    assert float(output(python(*RUN, EXAMPLES / "static_training.py")).split()[-1]) > 0.95
