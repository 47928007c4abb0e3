"""Python's collector sees through the backward graph."""

import gc
import weakref

import pytest

import umiak
from umiak import nn


class Scale(umiak.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, owner):
        ctx.owner = owner
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return ctx.owner.note(grad * 2)


class Probe(nn.Linear):
    def __init__(self, seen):
        super().__init__(1, 1)
        self.seen = seen

    def note(self, grad):
        self.seen.append(grad.shape)
        return grad


def hook_the_weight(probe):
    probe.weight.register_hook(probe.note)
    return probe(umiak.ones([1, 1]))


def hook_kept_activations(probe):
    probe.first = probe(umiak.ones([1, 1]))
    probe.second = (probe.first * probe.first)[:1]
    probe.first.register_hook(probe.note)
    probe.second.register_hook(lambda grad: probe and grad)
    return probe.second + 1


def keep_the_result_of_a_rule(probe):
    probe.last = Scale.apply(probe(umiak.ones([1, 1])), probe) * probe.weight
    return probe.last + 1


CYCLES = pytest.mark.parametrize(
    "close", [hook_the_weight, hook_kept_activations, keep_the_result_of_a_rule]
)


@CYCLES
def test_a_cycle_through_the_graph_is_collected(close):
    probe = Probe([])
    close(probe)
    probe = weakref.ref(probe)
    gc.collect()
    assert probe() is None


@CYCLES
def test_a_cycle_lives_while_any_tensor_leads_to_it(close):
    seen = []
    probe = Probe(seen)
    loss, probe = close(probe), weakref.ref(probe)
    gc.collect()
    loss.backward()
    assert seen == [[1, 1]]
    del loss
    gc.collect()
    assert probe() is None


def test_a_cycle_lives_while_only_a_running_pass_leads_to_it():
    seen = []
    losses = [hook_the_weight(Probe(seen)) * 2]

    def collect(_):
        losses.pop().detach_()
        gc.collect()

    losses[0].register_hook(collect)
    losses[0].backward()
    assert seen == [[1, 1]]


def test_a_collection_may_start_in_code_without_builtins(monkeypatch):
    x, unraisable = umiak.ones([1]), []
    x.stop_gradient = False
    x.register_hook(lambda grad: grad)
    monkeypatch.setattr("sys.unraisablehook", unraisable.append)
    eval("collect()", {"__builtins__": {}, "collect": gc.collect})
    assert not unraisable
