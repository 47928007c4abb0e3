"""Several ranks on their shares of a batch train as one does on all of it."""

import copy

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close, share
from umiak import distributed as dist
from umiak import fluid, nn, static, to_tensor
from umiak._collective.channel import Channel
from umiak.distributed import fleet
from umiak.io import TensorDataset
from umiak.nn import functional as F


class Net(nn.Layer):
    def __init__(self, norm):
        super().__init__()
        self.words, self.norm = nn.Embedding(100_000, 4, sparse=True), norm(4)
        self.body = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
        self.rare, self.unused = nn.Linear(4, 1), nn.Linear(1, 1)

    def forward(self, ids):
        x = self.norm(self.words(ids).sum(1) * 100)
        is_rare = (ids[:, :1] == 0).astype(x.dtype)
        return self.body(x) + (self.rare(x) * is_rare if is_rare.any() else 0)


def batches(count):
    rng = np.random.default_rng(0)
    for step in range(count):
        ids = rng.integers(1, 30, (12, 3))
        ids[0, 0] = step % 2  # Only the first rank uses `rare`, and only in every second step.
        yield ids, rng.standard_normal((12, 1)).astype("float32")


def assert_same_weights(model, reference):
    for got, expected in zip(model.parameters(), reference.parameters(), strict=True):
        assert_close(got, expected)


def on_ranks_train():
    umiak.seed(0)
    reference = Net(nn.BatchNorm1D)
    umiak.seed(dist.get_rank())
    model = umiak.DataParallel(
        Net(nn.SyncBatchNorm), comm_buffer_size=1e-4, last_comm_buffer_size=1e-5
    )
    settings = {"weight_decay": None, "grad_clip": nn.ClipGradByGlobalNorm(0.5)}
    pairs = [
        (net, umiak.optimizer.Momentum(0.01, 0.9, net.parameters(), **settings))
        for net in (reference, model)
    ]
    before = Channel.bytes_sent
    for batch in batches(5):
        for (net, optimizer), part in zip(pairs, (np.asarray, share), strict=True):
            ids, y = (to_tensor(part(array)) for array in batch)
            F.mse_loss(net(ids), y).backward()
            assert net.parameters()[0].grad.is_selected_rows()
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
    assert_same_weights(model, reference)
    assert Channel.bytes_sent - before < 20_000, "the table travelled whole"
    assert model._layers.unused.weight.grad is None


def on_ranks_normalize_extremes():
    rows = np.random.default_rng(0).normal(size=(6000, 3)).astype("float32")
    assert not nn.SyncBatchNorm(3)(to_tensor(share(np.full_like(rows, 1000.1)))).any()
    for size in (1e20, 5e37):
        expected = share((rows - rows.mean(0)) / rows.std(0))
        got = nn.SyncBatchNorm(3)(to_tensor(share(rows * size)))
        np.testing.assert_allclose(got.numpy(), expected, atol=1e-4, strict=True)


def on_ranks_accumulate():
    umiak.seed(0)
    reference = Net(nn.LayerNorm)
    model = umiak.DataParallel(copy.deepcopy(reference))
    for step, (ids, y) in enumerate(batches(6)):
        F.mse_loss(reference(to_tensor(ids)), to_tensor(y)).backward()
        loss = F.mse_loss(model(to_tensor(share(ids))), to_tensor(share(y)))
        if step in (1, 3, 4):
            with model.no_sync():
                loss.backward()
            continue
        if dist.get_rank() == 0:
            umiak.grad(loss, model._layers.body.parameters(), retain_graph=True)
        loss.backward()
        for got, expected in zip(model.parameters(), reference.parameters(), strict=True):
            if expected.grad is not None:
                assert_close(got.grad.to_dense() / 100, expected.grad.to_dense() / 100)


def gradients_of(model, x):
    model.clear_gradients(set_to_zero=False)
    model(to_tensor(x)).square().mean().backward()
    return [param.grad.astype("float32") for param in model.parameters()]


def assert_averages(model, reference):
    """The second pass is the first to use buckets."""
    x = np.arange(12, dtype="float32").reshape(6, 2) / 6
    for _ in range(2):
        for pair in zip(gradients_of(model, share(x)), gradients_of(reference, x), strict=True):
            assert_close(*pair)


def on_ranks_copy():
    reference = nn.Linear(2, 2)
    model = umiak.DataParallel(reference)
    reference = copy.deepcopy(reference)
    assert_averages(copy.deepcopy(model), reference)
    assert_averages(model, reference)
    if dist.get_rank() == 0:
        copy.deepcopy(model)(umiak.ones([1, 2]))  # One rank may keep its best model.
    with model.no_sync():
        twin = copy.deepcopy(copy.deepcopy(model))
    assert_averages(twin, reference)
    assert_averages(model, reference)

    # Only a copy that comes with its compressing optimizer leaves the gradients to that.
    layer = nn.Linear(1, 1)
    model = umiak.DataParallel(layer)
    dgc = fleet.meta_optimizers.DGCMomentumOptimizer(0.1, 0.9, 0, parameter_list=layer.parameters())
    alone, (paired, _) = copy.deepcopy(model), copy.deepcopy((model, dgc))
    for twin in alone, paired:
        twin(to_tensor([[float(dist.get_rank())]])).sum().backward()
    assert alone.parameters()[0].grad.item() == pytest.approx((dist.get_world_size() - 1) / 2)
    assert paired.parameters()[0].grad.item() == dist.get_rank()


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.parts = nn.LayerList(nn.Linear(2, 2) for _ in range(3))

    def forward(self, x):
        for part in self.parts:
            x = part(x.astype(part.weight.dtype))
        return x


def on_ranks_cast_a_part():
    model = umiak.DataParallel(Mixed())
    reference = copy.deepcopy(model._layers)
    for dtype in "float32", "float64", "float32":
        for net in model._layers, reference:
            net.parts[1].to(dtype=dtype)
        assert_averages(model, reference)


def on_ranks_overlap():
    model = umiak.DataParallel(
        nn.Sequential(*(nn.Linear(8, 8) for _ in range(3))), None, 1e-4, 1e-4
    )
    sent = []
    for _ in range(2):
        hidden = model._layers[0](umiak.ones([1, 8]))
        hidden.register_hook(lambda grad: sent.append(Channel.bytes_sent))
        sent.append(Channel.bytes_sent)
        model._layers[1:](hidden).sum().backward()
    assert sent[3] - sent[2] >= (8 * 8 + 8) * 4, "the last layer's gradients had not left"


def on_ranks_train_a_program():
    def train(part, wrap, seed):
        umiak.seed(seed)
        main, startup, scope = static.Program(), static.Program(), static.Scope()
        with static.program_guard(main, startup), umiak.utils.unique_name.guard():
            vectors = nn.Embedding(30, 4, sparse=True)(static.data("ids", [None, 3], "int64"))
            loss = F.mse_loss(static.nn.fc(vectors.sum(1), 1), static.data("y", [None, 1]))
            wrap(umiak.optimizer.Momentum(0.1)).minimize(loss)
        static.Executor().run(startup, scope=scope)
        for ids, y in batches(4):
            static.Executor().run(main, {"ids": part(ids), "y": part(y)}, scope=scope)
        if dist.get_rank() == 0:
            static.Executor().run(
                main.clone(for_test=True), {"ids": ids, "y": y}, [loss], scope=scope
            )
        return [np.array(scope.find_var(p.name).get_tensor()) for p in main.all_parameters()]

    umiak.enable_static()
    fleet.init(is_collective=True)
    compressing = fleet.DistributedStrategy()
    compressing.dgc, compressing.dgc_configs = True, {"rampup_begin_step": 2}
    expected = train(np.asarray, lambda optimizer: optimizer, 0)
    for strategy in (None, compressing):
        got = train(
            share, lambda o, s=strategy: fleet.distributed_optimizer(o, s), fleet.worker_index()
        )
        for pair in zip(got, expected, strict=True):
            assert_close(*pair)


def on_ranks_train_a_fluid_program():
    fleet.init(is_collective=True)
    x = np.arange(12, dtype="float32").reshape(6, 2)
    for wrap in (lambda optimizer: optimizer, fluid.optimizer.RecomputeOptimizer):
        main, startup, scope = fluid.Program(), fluid.Program(), fluid.Scope()
        with fluid.program_guard(main, startup):
            first = fluid.ParamAttr("w", fluid.initializer.Constant(dist.get_rank()))
            y = fluid.layers.fc(fluid.data("x", [None, 2]), 1, param_attr=first)
            fleet.distributed_optimizer(wrap(fluid.optimizer.SGD(1.0))).minimize(
                fluid.layers.mean(y)
            )
        fluid.Executor().run(startup, scope=scope)
        fluid.Executor().run(main, {"x": share(x)}, scope=scope)
        assert_close(np.array(scope.find_var("w").get_tensor()), -x.mean(0)[:, None])


def on_ranks_fit():
    umiak.seed(0)
    reference = nn.Linear(3, 1)
    x = np.random.default_rng(0).standard_normal((12, 3)).astype("float32")
    model = umiak.Model(copy.deepcopy(reference))
    model.prepare(umiak.optimizer.SGD(0.1, model.parameters()), nn.MSELoss())
    data = TensorDataset([to_tensor(x), to_tensor(x[:, :1])])
    model.fit(data, batch_size=6 // dist.get_world_size(), shuffle=False, verbose=0)
    optimizer = umiak.optimizer.SGD(0.1, reference.parameters())
    for half in map(to_tensor, np.split(x, 2)):
        F.mse_loss(reference(half), half[:, :1]).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert_same_weights(model, reference)


FUNCTIONS = [
    on_ranks_train,
    on_ranks_normalize_extremes,
    on_ranks_accumulate,
    on_ranks_copy,
    on_ranks_cast_a_part,
    on_ranks_train_a_program,
    on_ranks_train_a_fluid_program,
    on_ranks_fit,
]


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_ranks_match_one_process(job, ranks, function):
    job(ranks, function)


def test_gradients_leave_while_the_backward_pass_goes_on(job):
    job(2, on_ranks_overlap)


def test_fleet_refuses_what_it_lacks():
    strategy = fleet.DistributedStrategy()
    strategy.amp, strategy.hybrid_configs = False, {"dp_degree": 1, "mp_degree": 1}
    with pytest.raises(NotImplementedError, match="does not implement recompute"):
        strategy.recompute = True
    with pytest.raises(NotImplementedError, match="does not implement pp_degree"):
        strategy.hybrid_configs = {"pp_degree": 2}
    with pytest.raises(NotImplementedError, match="does not implement use_gpu_graph"):
        strategy.a_sync_configs = {"use_gpu_graph": 1}
