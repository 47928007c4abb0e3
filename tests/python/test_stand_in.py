"""`umiak alias` and `umiak unalias`, in environments that the tests make."""

import sysconfig
import venv
import zipfile
from importlib.util import find_spec

import pytest

from tests.processes import output, run

pytestmark = pytest.mark.cpu_only
needs_pip = pytest.mark.skipif(not find_spec("pip"), reason="needs pip")
PROBE = ("-c", "import paddle.nn; print(paddle.nn.__name__, paddle.__version__)")


class Environment:
    """A new environment that also sees this one's packages."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, (self.site,) = folder, folder.glob("lib/*/site-packages")
        outer = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
        (self.site / "outer.pth").write_text(outer)

    def python(self, *arguments):
        return run(self.folder / "bin/python", *arguments, cwd=self.folder, PYTHONPATH="")

    def umiak(self, *arguments):
        return self.python("-m", "umiak", *arguments)

    def pip(self, *arguments):
        return self.python("-m", "pip", "--isolated", "--disable-pip-version-check", *arguments)

    def install_one_that_requires(self, requirement):
        with zipfile.ZipFile(path := self.folder / "toolkit-1-py3-none-any.whl", "w") as wheel:
            fields = (
                f"Metadata-Version: 2.1\nName: toolkit\nVersion: 1\nRequires-Dist: {requirement}"
            )
            wheel.writestr("toolkit-1.dist-info/METADATA", fields)
            wheel.writestr("toolkit-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr("toolkit-1.dist-info/RECORD", "")
        return self.pip("install", "--no-index", path)

    def write(self, files):
        for name, text in files.items():
            (self.site / name).parent.mkdir(exist_ok=True)
            (self.site / name).write_text(text)

    def files(self):
        return {path: path.read_bytes() for path in self.site.rglob("*") if path.is_file()}


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def test_plain_python_gets_umiak_until_that_is_undone(environment):
    before = environment.files()
    assert "paddlepaddle 3.3.1+umiak" in output(environment.umiak("alias"))
    assert output(environment.python(*PROBE)) == "umiak.nn 3.3.1\n"
    # A child may be the Python of another environment, with the real Paddle.
    source = "import os, paddle; print(repr(os.environ['PYTHONPATH']))"
    assert output(environment.python("-c", source)) == "''\n"
    assert output(environment.umiak("unalias")).startswith("Removed the alias")
    assert environment.files() == before
    assert output(environment.umiak("unalias")).startswith("There is no alias")


@needs_pip
def test_pip_counts_it_as_paddle_and_can_remove_it(environment):
    output(environment.umiak("alias"))
    assert environment.install_one_that_requires("paddlepaddle==3.3.1").returncode == 0
    assert "paddle" not in environment.pip("check").stdout
    assert environment.pip("uninstall", "-y", "paddlepaddle").returncode == 0
    assert list(environment.site.glob("paddle*")) == []
    assert "toolkit 1 requires paddlepaddle" in environment.pip("check").stdout


@needs_pip
def test_another_name_or_version_takes_the_place_of_the_first(environment):
    output(environment.umiak("alias"))
    output(environment.umiak("alias", "paddlepaddle-gpu==2.6.2"))
    (record,) = environment.site.glob("paddle*.dist-info")
    assert record.name == "paddlepaddle_gpu-2.6.2+umiak.dist-info"
    assert environment.install_one_that_requires("paddlepaddle-gpu>=2.5,<3").returncode == 0


def distribution(name):
    record = f"{name.replace('-', '_')}-3.0.0.dist-info"
    return {
        "paddle/__init__.py": "",
        f"{record}/METADATA": f"Name: {name}\nVersion: 3.0.0",
        f"{record}/top_level.txt": "paddle",
    }


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (distribution("paddlepaddle"), "paddlepaddle 3.0.0 is installed"),
        (distribution("paddlepaddle-xpu"), "`pip uninstall paddlepaddle-xpu`"),
        ({"paddle.py": "mine = 1"}, "site-packages/paddle.py is another `paddle`"),
    ],
)
def test_another_paddle_is_named_and_left_alone(environment, files, named):
    environment.write(files)
    before = environment.files()
    done = environment.umiak("alias")
    assert (done.returncode, done.stdout) == (1, "")
    assert named in done.stderr
    output(environment.umiak("unalias"))
    assert environment.files() == before


def test_the_folder_that_an_uninstall_left_is_no_obstacle(environment):
    environment.write({"paddle/leftover.so": ""})
    output(environment.umiak("alias"))
    assert output(environment.python(*PROBE)) == "umiak.nn 3.3.1\n"


@pytest.mark.parametrize("requirement", ["torch", "paddlepaddle>=2", "paddlepaddle==../3"])
def test_only_paddles_names_and_exact_versions_are_taken(environment, requirement):
    before = environment.files()
    done = environment.umiak("alias", requirement)
    assert done.returncode == 1
    assert f"perhaps with ==VERSION, got {requirement!r}" in done.stderr
    assert environment.files() == before
