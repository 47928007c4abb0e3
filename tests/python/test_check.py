import pytest

from tests.processes import python
from umiak._cli.check import check


@pytest.mark.parametrize(
    ("source", "want"),
    [
        ("import paddle\npaddle.ones([1]).gone; paddle.nn.Layer.train; paddle.io.DataLoader", []),
        (
            "import paddle as P\n\nP.nn.gone(P.gone.deeper)",
            ["3: paddle.gone.deeper", "3: paddle.nn.gone"],
        ),
        ("import paddle.nn.functional as F\nF.relu(F.gone)", ["2: paddle.nn.functional.gone"]),
        ("import paddle.nn\npaddle.Tensor.gone", ["2: paddle.Tensor.gone"]),
        ("from paddle.nn import (\n  Linear,\n  Gone as G,\n)", ["3: paddle.nn.Gone"]),
        ("import paddle.gone\nfrom paddle.lost import *", ["1: paddle.gone", "2: paddle.lost"]),
        ("import paddle.fluid.op\nfrom paddle.utils import dlpack", []),
        ("import paddle\nnn = paddle.nn\nclass A(nn.Gone): pass", ["3: paddle.nn.Gone"]),
        ("def f():\n  return nn.gone\nfrom paddle import nn", ["2: paddle.nn.gone"]),
        ("from paddle import io\ndef f(io): io.gone\ndef g():\n  import io\n  io.BytesIO", []),
        ("def f():\n  from paddle import nn\ndef g(): nn.gone", []),
        ("import paddle\npaddle.mine = paddle.gone.x = 1", ["2: paddle.gone"]),
        ("import paddleocr\nfrom .paddle import gone\n'paddle.gone'  # paddle.gone", []),
        ("raise SystemExit('it ran')\n'\\d'", []),
    ],
)
def test_missing_names_are_listed_with_their_lines(tmp_path, capsys, source, want):
    file = tmp_path / "a.py"
    file.write_text(source)
    assert check([str(file)]) == bool(want)
    assert capsys.readouterr().out.splitlines() == [f"{file}:{finding}" for finding in want]


def test_the_command_reads_a_tree_and_goes_on_past_bad_files(tmp_path):
    use = "import paddle  # 模型\r\npaddle.gone\r\n"
    files = {
        "a.py": b"\nprint 'old'",
        "b.py": b"\0",
        "c/bom.py": use.encode("utf-8-sig"),
        "c/gbk.py": f"# coding: gbk\n{use}".encode("gbk"),
        "notes.txt": use.encode(),
        "env/pyvenv.cfg": b"",
        "env/library.py": use.encode(),
    }
    for name, contents in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    done = python("-m", "umiak", "check", tmp_path)
    a, b, *rest = done.stdout.replace(f"{tmp_path}/", "").splitlines()
    assert a.startswith("a.py:2: cannot be read: ") and b.startswith("b.py:0: cannot be read: ")
    assert rest == ["c/bom.py:2: paddle.gone", "c/gbk.py:3: paddle.gone"]
    assert (done.returncode, done.stderr) == (1, "files: 4, missing names: 1, unreadable: 2\n")


def test_a_path_that_does_not_exist_is_an_error(tmp_path, capsys):
    assert check([str(tmp_path / "absent")]) == 2
    assert "absent does not exist" in capsys.readouterr().err
