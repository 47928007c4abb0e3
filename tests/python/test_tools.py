"""Hub, dashboards, saving in the background, and other small tools."""

import hashlib
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest.mock import MagicMock, call

import numpy as np
import pytest

import umiak
from umiak import _C_ops, hub, nn

HUBCONF = '''
WIDTH = 2
def tiny(depth=1):
    """A list."""
    from hub_neighbour import ITEM
    return [ITEM] * WIDTH * depth
'''


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "HUB_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_hub_runs_a_folder_or_its_archive(tmp_path, served, monkeypatch):
    (repo := tmp_path / "repo").mkdir()
    (repo / "hubconf.py").write_text(HUBCONF)
    (repo / "hub_neighbour.py").write_text("ITEM = 7")
    assert hub.list(repo, "local") == ["tiny"]
    assert hub.load(repo, "tiny", "local", depth=2) == [7] * 4
    shutil.make_archive(tmp_path / "owner/name/main", "zip", tmp_path, "repo")
    monkeypatch.setattr(hub, "_ARCHIVES", {"github": (served + "/{}/{}.zip", "main")})
    assert hub.help("owner/name", "tiny") == "A list."
    with pytest.raises(ValueError, match="owner/name"):
        hub.list("../name")


def test_weights_come_from_a_url_and_are_checked(tmp_path, served):
    umiak.save({"w": umiak.ones([1])}, tmp_path / "w")
    name = f"w-{hashlib.sha256((tmp_path / 'w').read_bytes()).hexdigest()[:8]}.pdparams"
    assert hub.load_state_dict_from_url(f"{served}/w", None, True, name)["w"].tolist() == [1]
    with pytest.raises(RuntimeError, match="SHA-256"):
        hub.load_state_dict_from_url(f"{served}/w", None, True, "w-00000000.pdparams")


def test_async_save_keeps_the_values_of_its_call_and_reports_failure(tmp_path):
    x = umiak.ones([2])
    umiak.async_save({"x": x}, tmp_path / "x")
    x.zero_()
    umiak.clear_async_save_task_queue()
    assert umiak.load(tmp_path / "x")["x"].tolist() == [1, 1]
    umiak.async_save({"x": x}, tmp_path / "x/inside")
    with pytest.raises(OSError, match="x"):
        umiak.clear_async_save_task_queue()


def test_dashboards_get_each_batch_and_evaluation(monkeypatch):
    visualdl, wandb = MagicMock(), MagicMock(run=None)
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    model = umiak.Model(nn.Linear(1, 1, nn.initializer.Constant(0)))
    model.prepare(umiak.optimizer.SGD(0.0, model.parameters()), nn.MSELoss())
    data = umiak.io.TensorDataset([umiak.ones([2, 1]), umiak.full([2, 1], 2.0)])
    callbacks = [umiak.callbacks.VisualDL("logs"), umiak.callbacks.WandbCallback("project")]
    model.fit(data, data, verbose=0, callbacks=callbacks)
    sent = [("train/loss", 1), ("train/loss", 2), ("eval/loss", 0)]
    assert visualdl.LogWriter.return_value.method_calls == [
        *(call.add_scalar(tag=tag, step=step, value=4) for tag, step in sent),
        call.close(),
    ]
    assert wandb.init.return_value.method_calls[-2:] == [
        call.log({"epoch": 0, "eval/loss": 4}),
        call.finish(),
    ]


def test_a_static_function_shows_its_code_and_program(capsys):
    @umiak.jit.to_static
    def absolute(x):
        if x.sum() > 0:
            return x
        return -x

    assert absolute.code.startswith("def absolute(x):")
    umiak.jit.set_code_level()
    try:
        program, _ = absolute.get_concrete_program(umiak.ones([3]))
    finally:
        umiak.jit.set_code_level(0)
    assert program.outputs[0].shape == [3]
    assert "if_" in capsys.readouterr().err


def test_flops_can_be_counted_by_hooks(capsys):
    from umiak.hapi.dynamic_flops import count_io_info, count_parameters, register_hooks
    from umiak.hapi.static_flops import Table

    layer, table = nn.Linear(3, 2), Table(["Flops", "Params"])
    for name in "total_ops", "total_params":
        layer.register_buffer(name, umiak.zeros([1], "int64"))
    for hook in register_hooks[nn.Linear], count_parameters, count_io_info:
        layer.register_forward_post_hook(hook)
    layer(umiak.ones([5, 3]))
    table.add_row([int(layer.total_ops), int(layer.total_params)])
    table.print_table()
    assert capsys.readouterr().out.split()[4:6] == ["30", "8"]
    assert layer._buffers["output_shape"].tolist() == [5, 2]


def test_run_check_works_whatever_the_mode(capsys):
    with umiak.no_grad():
        umiak.utils.run_check()
    assert "works on cpu" in capsys.readouterr().out


def test_ops_by_their_schema_names():
    place, x = umiak.CPUPlace(), umiak.zeros([2])
    parameter = umiak.base.framework.EagerParamBase.from_tensor(x, name="copy")
    assert _C_ops.full([1], 1j, umiak.complex64, place).tolist() == [1j]
    assert _C_ops.full_(x, [2], "inf", umiak.float32, place) is x
    assert (x.tolist(), parameter.tolist(), parameter.name) == ([np.inf] * 2, [0, 0], "copy")
    anchors, _ = _C_ops.anchor_generator(
        umiak.ones([1, 1, 1, 1]), [16.0], [1.0], [1.0] * 4, [16.0] * 2
    )
    assert anchors.flatten().tolist() == [0, 0, 15, 15]


def test_a_name_generator_is_restored_from_what_switch_returns():
    names = umiak.utils.unique_name
    with names.guard():
        names.generate("a")
        generator, taken = names.switch()
        assert names.generate("a") == "a_0"
        names.switch(generator, taken)
        assert names.generate("a") == "a_1"
