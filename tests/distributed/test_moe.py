"""Mixtures of experts, in one process and spread."""

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close, share
from umiak import distributed as dist
from umiak import nn, to_tensor
from umiak.incubate.distributed.models.moe import GShardGate, MoELayer, NaiveGate, SwitchGate
from umiak.incubate.distributed.models.moe.utils import limit_by_capacity
from umiak.nn import functional as F

EXPERTS, WIDTH = 6, 4
GATES = {
    "naive": lambda *sizes, group: NaiveGate(*sizes, 3),
    "switch": lambda *sizes, group: SwitchGate(*sizes, 1, 0, (0.2, 1), group),
    "gshard": lambda *sizes, group: GShardGate(*sizes, 2, (0.3, 1), False, group),
}


def mixture(kind, group=None):
    rank, ranks = (0, 1) if group is None else (group.rank, group.nranks)
    umiak.seed(0)
    experts = [nn.Linear(WIDTH, WIDTH) for _ in range(EXPERTS)]
    own = EXPERTS // ranks
    return MoELayer(
        WIDTH, experts[rank * own :][:own], GATES[kind](WIDTH, own, ranks, group=group), group
    )


def tokens(seed):
    return np.random.default_rng(seed).standard_normal((6, 5, WIDTH)).astype("float32")


@pytest.mark.parametrize("kind", GATES)
def test_a_token_gets_its_experts_weighted_results(kind):
    layer, x = mixture(kind), to_tensor(tokens(0), stop_gradient=False)
    flat = x.reshape([-1, WIDTH])
    scores = layer.gate.gate(flat)
    weights = F.softmax(scores) if kind == "switch" else scores
    room = {"naive": 30, "switch": 6, "gshard": 9}[kind]
    mask, loads = np.zeros(scores.shape, "float32"), np.zeros(EXPERTS)
    for token, chosen in enumerate(np.argsort(-scores.numpy())[:, : layer.top_k]):
        loads[chosen] += 1
        mask[token, chosen] = loads[chosen] <= room
    assert (mask.sum() < 30 * layer.top_k) == (kind != "naive")
    answers = umiak.stack([expert(flat) for expert in layer.experts], 1)
    expected, got = ((weights * mask)[..., None] * answers).sum(1).reshape(x.shape), layer(x)
    assert_close(got, expected)
    sources = [x, layer.gate.gate.weight, layer.experts[1].weight]
    for pair in zip(*(umiak.grad(y.square().sum(), sources) for y in (got, expected)), strict=True):
        assert_close(*pair)

    chances = F.softmax(scores).numpy().sum(0)
    balance = {
        "switch": EXPERTS * (mask.sum(0) * chances).sum() / mask.sum() ** 2,
        "gshard": EXPERTS * (loads * chances).sum() / 30**2,
    }
    loss = layer.gate.get_loss()
    assert loss is None if kind == "naive" else float(loss) == pytest.approx(balance[kind], 1e-5)
    assert layer.gate.get_loss() is None


def test_random_routing_keeps_a_second_choice_by_twice_its_weight():
    umiak.seed(0)
    gate = GShardGate(1, 2, 1)
    gate.gate.weight.set_value(to_tensor([[0.9, 0.15]]))
    choices = gate(umiak.ones([4000, 1]))[1].numpy()
    assert ((choices[:, 0] == 0).mean(), (choices[:, 1] == 1).mean()) == pytest.approx(
        (1, 0.3), abs=0.03
    )


def test_a_gate_is_made_from_its_settings():
    experts = [nn.Identity()] * 3
    assert isinstance(MoELayer(2, experts).gate, GShardGate)
    layer = MoELayer(2, experts, {"type": "switch", "top_k": 1})
    assert layer(umiak.ones([0, 3, 2])).shape == [0, 3, 2]
    with pytest.raises(AssertionError, match="no gate of type 'hash'"):
        MoELayer(2, experts, {"type": "hash"})
    with pytest.raises(ValueError, match="among 2 experts, and there are 3"):
        MoELayer(2, experts, NaiveGate(2, 2, 1))


def on_ranks_train():
    world = dist.get_group()
    for kind in GATES:
        whole, spread = mixture(kind), mixture(kind, world)
        for layer, model, part in (
            (whole, whole, np.asarray),
            (spread, umiak.DataParallel(spread), share),
        ):
            clip = nn.ClipGradByGlobalNorm(0.5)
            optimizer = umiak.optimizer.Momentum(0.1, 0.9, model.parameters(), grad_clip=clip)
            for step in range(4):
                # In one step all tokens are alike, and some ranks' experts get none.
                x = to_tensor(part(tokens(step) * (step != 1)))
                loss = F.mse_loss(model(x), x + 1)
                (loss if kind == "naive" else loss + layer.gate.get_loss()).backward()
                optimizer.step()
                optimizer.clear_grad(set_to_zero=False)
        assert_close(spread.gate.gate.weight, whole.gate.gate.weight)
        assert_close(
            spread(to_tensor(share(tokens(9)))), share(whole(to_tensor(tokens(9))).numpy())
        )

    own, arriving, choices = limit_by_capacity(to_tensor([0, 0, 1]), 1, world.nranks, 3, world)
    assert choices.tolist() == [[0, 0, 1], [0, -1, 1], [-1, -1, 1]][world.rank]
    assert own.tolist()[:2] == [2 - world.rank, 1]
    assert arriving.tolist() == [[2, 1, 0], [1, 1, 1], [0, 0, 0]][world.rank][: world.nranks]


@pytest.mark.parametrize("ranks", [2, 3])
def test_spread_experts_match_one_process(job, ranks):
    job(ranks, on_ranks_train)
