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
    found = [line.partition(": missing (")[0] for line in capsys.readouterr().out.splitlines()]
    assert found == [f"{file}:{finding}" for finding in want]


IMPORT, CALL, GUARDED = "(breaks the import)", "(if it is reached)", "(guarded)"
GONE = "paddle.gone: missing"


@pytest.mark.parametrize(
    ("source", "want"),
    [
        ("class A:\n  x = paddle.gone", [f"{GONE} {IMPORT}"]),
        ("@paddle.gone\ndef f(): pass", [f"{GONE} {IMPORT}"]),
        ("def f(x: paddle.gone): pass", [f"{GONE} {IMPORT}"]),
        ("from __future__ import annotations\ndef f(x: paddle.gone): pass", []),
        ("def f(): paddle.gone", [f"{GONE} {CALL}"]),
        ("if x:\n  paddle.gone", [f"{GONE} {CALL}"]),
        ("if TYPE_CHECKING:\n  paddle.gone", [f"{GONE} {GUARDED}"]),
        ("try:\n  paddle.gone\nexcept AttributeError: pass", [f"{GONE} {GUARDED}"]),
        ("try:\n  paddle.gone\nexcept OSError: pass", [f"{GONE} {IMPORT}"]),
        ("try:\n  def f(): paddle.gone\nexcept Exception: pass", [f"{GONE} {CALL}"]),
        ("try:\n  import paddle.nn\nexcept ImportError:\n  paddle.gone", [f"{GONE} {GUARDED}"]),
        ("hasattr(paddle, 'gone') and paddle.gone", [f"{GONE} {GUARDED}"]),
        ("if hasattr(paddle, 'ones'):\n  paddle.gone", [f"{GONE} {IMPORT}"]),
        ("if x and paddle.is_compiled_with_xpu():\n  paddle.gone", [f"{GONE} {GUARDED}"]),
        ("paddle.gone = 1\npaddle.gone.real", []),
        ("x = paddle.ones([1]) * 2\nx[0].sum().gone()", [f"paddle.Tensor.gone: missing {IMPORT}"]),
        ("def f(x: paddle.Tensor): x.gone()", [f"paddle.Tensor.gone: missing {CALL}"]),
        ("x = paddle.ones([1])\nif y:\n  x = y\nx.gone()", []),
        ("x = paddle.ones([1])\nwhile y:\n  x.gone()\n  x = y", []),
        ("paddle.ones([1]).numpy().gone(); paddle.split(x, 2).gone()", []),
        ("paddle.Tensor.mine = f\npaddle.ones([1]).mine()", []),
        (
            "a = paddle.optimizer.SGD()\na.step(); a.gone()",
            [f"paddle.optimizer.SGD.gone: missing {IMPORT}"],
        ),
        ("paddle.nn.MultiHeadAttention(4, 2).q_proj(x)", []),
        ("paddle.sum(x, dim=0, out=y, odd=1)", [f"paddle.sum: takes no odd {IMPORT}"]),
        ("from paddle.amp.auto_cast import auto_cast", []),
        ("from paddle.nn.quant import weight_quantize", []),
        (
            "def f(): paddle.nn.quant.weight_quantize(x)",
            [f"paddle.nn.quant.weight_quantize: umiak does not implement quantised weights {CALL}"],
        ),
        ("def forward(): paddle.incubate.nn.functional.batched_gemm()", []),
        (
            "def forward(): paddle.incubate.nn.functional.batched_gemm()\npaddle.jit.save()",
            ["paddle.incubate.nn.functional.batched_gemm: has no exported form (in an export)"],
        ),
        ("x = " + "+".join(["y"] * 1500), []),
    ],
    ids=lambda value: value[:60] if isinstance(value, str) else "",
)
def test_a_finding_says_when_it_matters(tmp_path, capsys, source, want):
    file = tmp_path / "a.py"
    file.write_text(f"import paddle\n{source}")
    assert check([str(file)], lists_guarded=True) == any(GUARDED not in line for line in want)
    assert [line.split(": ", 1)[1] for line in capsys.readouterr().out.splitlines()] == want


def test_a_script_is_read_with_what_it_imports(tmp_path, capsys, monkeypatch):
    files = {
        "train.py": "import kit.models, plain\ndef main():\n  import late",
        "late.py": "import paddle.late",
        "unused.py": "import paddle.unused",
        "site/kit/__init__.py": "import paddle",
        "site/kit/models.py": "from . import layers, models",
        "site/kit/layers.py": "import paddle.soon",
        "site/plain/__init__.py": "raise SystemExit(",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert check([str(tmp_path / "train.py")]) == 1
    out, err = capsys.readouterr()
    assert out.replace(f"{tmp_path}/", "").splitlines() == [
        f"site/kit/layers.py:1: paddle.soon: missing {IMPORT}",
        f"late.py:1: paddle.late: missing {CALL}",
    ]
    assert err.endswith("An import will fail.\n")


def test_a_report_lists_what_a_run_lacked_and_survived(tmp_path):
    uses = [
        "import paddle.gone",
        "from paddle.nn import Gone",
        "paddle.nn.functional.gone",
        "paddle.ones([1]).gone()",
        "paddle.nn.quant.weight_quantize()",
        "[].gone",
    ]
    lines = [f"with suppress(Exception): {use}" for use in uses * 2]
    (tmp_path / "a.py").write_text(
        "\n".join(["import paddle; from contextlib import suppress", *lines])
    )
    done = python("-m", "umiak", "run", "--report", "a.py", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stderr.replace(f"{tmp_path}/", "").splitlines()[5:] == [
        "umiak: things that this run lacked: 5",
        "  a.py:2: paddle.gone: missing",
        "  a.py:3: paddle.nn.Gone: missing",
        "  a.py:4: paddle.nn.functional.gone: missing",
        "  a.py:5: Tensor.gone: missing",
        "  a.py:6: weight_quantize: umiak does not implement quantised weights",
    ]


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
    assert rest == [f"c/bom.py:2: {GONE} {IMPORT}", f"c/gbk.py:3: {GONE} {IMPORT}"]
    assert done.returncode == 1
    assert done.stderr.startswith("files: 4, unreadable: 2; names lacking at import: 1,")


def test_a_path_that_does_not_exist_is_an_error(tmp_path, capsys):
    assert check([str(tmp_path / "absent")]) == 2
    assert "absent does not exist" in capsys.readouterr().err
