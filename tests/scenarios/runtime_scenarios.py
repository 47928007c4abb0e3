"""Devices, generators, mixed precision's state, hooks, `hub` and the other tools."""

from pathlib import Path

import umiak
from tests.scenarios.operands import drawn, gradients
from tests.scenarios.scenario_table import Scenario

device = umiak.device
HUBCONF = 'def scaled(by=1):\n    """Doubles."""\n    return 2 * by\n\ndef _hidden(): ...\n'


def absent_hardware():
    questions = "get_available_custom_device is_compiled_with_ipu is_current_stream_capturing"
    return [getattr(device, name)() for name in questions.split()]


def guarded():
    with device.device_guard("cpu"):
        return str(umiak.ones([1]).place), str(umiak.get_default_device())


def repeats():
    with device.device_guard("cpu"):
        device.manual_seed(3)
        state, first = device.get_rng_state("cpu"), umiak.rand([4])
        device.set_rng_state(state, "cpu")
        return first == umiak.rand([4])


def autocast_state():
    names = "is_autocast_enabled get_autocast_cpu_dtype get_autocast_gpu_dtype"
    return [str(getattr(umiak.amp, name)()) for name in names.split()]


def numerics():
    debugging, x = umiak.amp.debugging, umiak.to_tensor([1.0, 0.0, -4.0])
    return debugging.check_numerics(x, "op", "x", debugging.DebugMode.CHECK_NAN_INF)


def packed():
    x = drawn(3)
    with umiak.autograd.saved_tensors_hooks(lambda t: t.numpy(), lambda a: umiak.to_tensor(a * 2)):
        y = x * x
    return gradients(y, x)


def hub():
    Path("hubconf.py").write_text(HUBCONF)
    where = {"source": "local", "force_reload": True}
    return (
        umiak.hub.list(".", **where),
        umiak.hub.help(".", "scaled", **where),
        umiak.hub.load(".", "scaled", by=4, **where),
    )


def saved_in_the_background():
    umiak.async_save({"w": drawn(2)}, "state")
    umiak.clear_async_save_task_queue()
    return umiak.load("state")


def switched_names():
    names = umiak.utils.unique_name
    first, before = names.generate("a"), names.switch()
    fresh = names.generate("a")
    names.switch(*before)
    return first, fresh, names.generate("a")


def size():
    shape = umiak.Size([2, 3, 4])
    return repr(shape), shape.numel(), repr(shape[1:]), shape == [2, 3, 4]


def best_tags():
    lengths = umiak.to_tensor([4, 2])
    return umiak.text.viterbi_decode(drawn(2, 4, 3), drawn(3, 3), lengths, False)


SCENARIOS = [
    Scenario("device:hardware", absent_hardware),
    Scenario("device.device_guard", guarded),
    Scenario("device.set_rng_state", repeats),
    Scenario("amp:autocast", autocast_state),
    Scenario("amp.debugging.check_numerics", numerics),
    Scenario("autograd.saved_tensors_hooks", packed),
    Scenario("hub.load", hub),
    Scenario("async_save", saved_in_the_background),
    Scenario("utils.unique_name.switch", switched_names),
    Scenario("Tensor.shape", size),
    Scenario("text.viterbi_decode", best_tags),
]
