import os
import sys
import textwrap

import pytest

from tests import processes
from tests.processes import RUN, output


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder whose script.py holds `source`."""

    def run(source, *arguments, **environment):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        return processes.python(*arguments, cwd=tmp_path, **environment)

    return run


SCRIPT = (*RUN, "script.py")


def lines(done):
    return output(done).splitlines()


def test_submodules_are_the_same_objects(python):
    source = """
        import paddle.nn.functional as F
        from paddle.optimizer.lr import LRScheduler
        import paddle, umiak, umiak.optimizer.lr as lr
        print(paddle is umiak, F is umiak.nn.functional, LRScheduler is lr.LRScheduler)
        print(paddle.__version__, F.__spec__.name)
    """
    assert lines(python(source, *SCRIPT)) == [
        "True True True",
        "3.3.1 umiak.nn.functional",
    ]


@pytest.mark.parametrize("target", [["script.py"], ["-m", "script"]])
def test_the_program_is_main_and_gets_its_arguments(python, target):
    source = "import sys, paddle; print(__name__, sys.argv[1:])"
    done = python(source, *RUN, *target, "-m", "--help", "a b")
    assert lines(done) == ["__main__ ['-m', '--help', 'a b']"]


def test_interpreter_options_are_kept(python):
    assert lines(python("print(__debug__)", "-O", *SCRIPT)) == ["False"]


def test_a_program_that_binds_its_threads_gets_every_core(python):
    done = python("import os; print(len(os.sched_getaffinity(0)))", *SCRIPT, OMP_PROC_BIND="true")
    assert lines(done) == [str(len(os.sched_getaffinity(0)))]


def test_the_exit_status_is_the_programs(python):
    assert python("raise SystemExit(7)", *SCRIPT).returncode == 7


def test_a_traceback_shows_only_the_program(python):
    done = python("import paddle\n1 / 0", *SCRIPT)
    assert done.returncode == 1
    assert done.stderr.count('File "') == 1


@pytest.mark.parametrize("arguments", [(), ("run",), ("walk", "script.py")])
def test_bad_usage_is_explained(python, arguments):
    done = python("", "-m", "umiak", *arguments)
    assert done.returncode == 2
    assert done.stderr.startswith("usage: umiak run")


def test_probes_find_what_exists(python):
    source = """
        from importlib.util import find_spec
        names = "paddle", "paddle.nn", "paddle.nothing", "paddle"
        print([bool(find_spec(name)) for name in names])
    """
    assert lines(python(source, *SCRIPT)) == ["[True, True, False, True]"]


@pytest.mark.parametrize(
    "statement",
    ["import paddle.nothing", "from paddle.nn import nothing", "import paddle; paddle.nn.nothing"],
)
def test_a_missing_name_blames_umiak(python, statement):
    message = python(statement, *SCRIPT).stderr.splitlines()[-1]
    assert "umiak" in message
    assert "nothing" in message


@pytest.mark.parametrize("launcher", [RUN, ()], ids=["run", "install_as_paddle"])
def test_children_get_umiak_even_beside_another_paddle(python, tmp_path, launcher):
    (tmp_path / "site" / "paddle").mkdir(parents=True)
    (tmp_path / "site" / "paddle" / "__init__.py").touch()
    source = f"""
        import multiprocessing, subprocess, sys

        def report():
            import paddle.nn
            print(paddle.nn.__name__, flush=True)

        if __name__ == "__main__":
            {"" if launcher else "import umiak; umiak.install_as_paddle()"}
            report()
            child = multiprocessing.get_context("spawn").Process(target=report)
            child.start()
            child.join()
            subprocess.run([sys.executable, "-c", "import script; script.report()"])
    """
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    assert lines(python(source, *launcher, "script.py", PYTHONPATH=path)) == ["umiak.nn"] * 3


def test_installing_over_an_imported_paddle_is_refused(python):
    source = "import sys, umiak; sys.modules['paddle'] = sys; umiak.install_as_paddle()"
    assert "before PaddlePaddle itself is imported" in python(source, "script.py").stderr
