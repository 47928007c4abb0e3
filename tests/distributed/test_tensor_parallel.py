"""Split layers, hybrid groups and sharded state give what ordinary layers give on one rank."""

import copy

import numpy as np
import pytest
from umiak.distributed.fleet.layers.mpu import mp_ops
from umiak.distributed.fleet.utils import recompute
from umiak.distributed.fleet.utils import sequence_parallel_utils as sequence
from umiak.distributed.fleet.utils.hybrid_parallel_util import fused_allreduce_gradients
from umiak.distributed.fleet.utils.mix_precision_utils import MixPrecisionLayer

import umiak
from tests.distributed.rank import assert_close
from umiak import distributed as dist
from umiak import nn, to_tensor
from umiak.distributed import fleet
from umiak.distributed.fleet import meta_parallel as mpu
from umiak.nn import functional as F

WORDS, WIDTH, IGNORED = 12, 4, -100


def start(**degrees):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {f"{kind}_degree": degree for kind, degree in degrees.items()}
    fleet.init(is_collective=True, strategy=strategy)
    return fleet.get_hybrid_communicate_group()


class Whole(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(WORDS, WIDTH), nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 8), nn.Linear(8, WIDTH)
        self.head = nn.Linear(WIDTH, WORDS, bias_attr=False)

    def mix(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))

    def forward(self, ids, labels):
        logits = self.head(self.mix(self.words(ids)))
        return F.cross_entropy(logits, labels, reduction="none").mean()


class Split(Whole):
    def __init__(self, by_sequence=False, group=None):
        super().__init__()
        column, row = mpu.ColumnParallelLinear, mpu.RowParallelLinear
        self.head = column(WIDTH, WORDS, gather_output=False, mp_group=group)
        if by_sequence:
            column, row = sequence.ColumnSequenceParallelLinear, sequence.RowSequenceParallelLinear
        self.words = mpu.VocabParallelEmbedding(WORDS, WIDTH, mp_group=group)
        self.up = column(WIDTH, 8, has_bias=True, gather_output=False, mp_group=group)
        self.down = row(8, WIDTH, input_is_parallel=True, mp_group=group)
        self.loss, self.by_sequence = mpu.ParallelCrossEntropy(group), by_sequence
        if by_sequence:
            for param in self.norm.parameters():
                sequence.mark_as_sequence_parallel_parameter(param)
            sequence.register_sequence_parallel_allreduce_hooks(self, 1, False)

    def forward(self, ids, labels):
        x = self.words(ids)
        if self.by_sequence:
            x = sequence.GatherOp.apply(self.mix(sequence.ScatterOp.apply(x)))
        else:
            x = recompute(self.mix, x)
        return self.loss(self.head(x), labels).mean()


def own_part(whole, param, group):
    return (
        whole.split(group.nranks, param.split_axis)[group.rank] if param.is_distributed else whole
    )


def twins(split, group, whole=None):
    """Returns an ordinary model, whose weights the split one has been given."""
    umiak.seed(0)
    whole = whole or Whole()
    for name, param in split.named_parameters():
        value = whole.state_dict()[name]
        value.set_value(umiak.randn(value.shape) / 2)
        param.set_value(own_part(value.detach(), param, group))
    return whole


def assert_same_weights(split, whole, group):
    for name, param in split.named_parameters():
        assert_close(param, own_part(whole.state_dict()[name].detach(), param, group))


def sentences(step):
    ids, labels = np.random.default_rng(step).integers(0, WORDS, (2, 8, 3))
    labels[:, 1] = IGNORED
    return ids, labels


def momentum(model, clip=None):
    # Unlike Adam's, its step shows the size of the gradients.
    clip = clip or nn.ClipGradByGlobalNorm(0.1)
    return umiak.optimizer.Momentum(0.5, 0.9, model.parameters(), grad_clip=clip)


def step(model, optimizer, ids, labels):
    loss = model(to_tensor(ids), to_tensor(labels))
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss


def trains_as_one_rank(dp="1", sharding="1", mp="1", by_sequence=""):
    hcg = start(dp=int(dp), sharding=int(sharding), mp=int(mp))
    group, split = hcg.get_model_parallel_group(), Split(bool(by_sequence))
    whole = twins(split, group)
    shares = int(dp) * int(sharding)
    share = hcg.get_data_parallel_rank() * int(sharding) + hcg.get_sharding_parallel_rank()
    # The wrapper replaces these by the first rank's.
    split.norm.weight.set_value(split.norm.weight + dist.get_rank())
    split.up.weight.set_value(split.up.weight + share)
    model, optimizer = fleet.distributed_model(split), fleet.distributed_optimizer(momentum(split))
    reference = momentum(whole)
    for number in range(3):
        ids, labels = (np.split(x, shares)[share] for x in sentences(number))
        expected = whole(to_tensor(ids), to_tensor(labels))
        assert_close(step(model, optimizer, (ids + group.rank) % WORDS, labels), expected)
        step(whole, reference, *sentences(number))
    assert_same_weights(split, whole, group)

    names, state = [], optimizer.state_dict()
    dist.all_gather_object(names, list(state), hcg.get_sharding_parallel_group())
    assert all(names)
    assert sum(map(len, names)) == len(split.parameters())


@pytest.fixture
def alone(monkeypatch):
    """Lets a test call `fleet.init` in this process."""
    monkeypatch.setattr(fleet.fleet, "_hcg", None, raising=False)
    monkeypatch.setattr(fleet.fleet, "_user_defined_strategy", fleet.DistributedStrategy())


@pytest.mark.parametrize("by_sequence", ["", "yes"])
def test_on_one_rank_the_layers_are_ordinary(alone, by_sequence):
    trains_as_one_rank(by_sequence=by_sequence)


def each_way_on_two_ranks():
    trains_as_one_rank(mp="2")
    trains_as_one_rank(mp="2", by_sequence="yes")
    trains_as_one_rank(sharding="2")


def test_two_ranks_train_as_one(job):
    job(2, each_way_on_two_ranks)


def each_pair_on_four_ranks():
    trains_as_one_rank(dp="2", mp="2")
    trains_as_one_rank(sharding="2", mp="2")
    trains_as_one_rank(dp="2", sharding="2")


def test_the_kinds_combine(job):
    job(4, each_pair_on_four_ranks)


def clipping_without_fleet():
    group = dist.new_group()
    for clip in (nn.ClipGradByGlobalNorm(0.05), nn.ClipGradByNorm(0.01)):
        split = Split(group=group)
        whole = twins(split, group)
        for model in (split, whole):
            step(model, momentum(model, clip), *sentences(0))
        assert_same_weights(split, whole, group)
    for order in (1, 2, float("inf")):
        norms = []
        for model in (split, whole):
            model.clear_gradients()
            model(*map(to_tensor, sentences(1))).backward()
            norms.append(nn.utils.clip_grad_norm_(model.parameters(), 0.01, order))
        assert_close(*norms)
        assert_close(split.norm.weight.grad, whole.norm.weight.grad)


def whole_inputs_and_outputs(group):
    x = to_tensor(np.linspace(-1, 1, 24, dtype="float32").reshape(2, 3, 4), stop_gradient=False)
    split = nn.Sequential(
        mpu.ColumnParallelLinear(4, 6, has_bias=True), mpu.RowParallelLinear(6, 4)
    )
    whole = twins(split, group, nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 4)))
    found = []
    for model in (split, whole):
        (slope,) = umiak.grad(model(x).tanh().sum(), x, create_graph=True)
        found.append([slope, *umiak.grad(slope.square().sum(), [x, model[1].bias])])
    for pair in zip(*found, strict=True):
        assert_close(*pair)
    assert_close(mp_ops._c_concat(mp_ops._c_split(x, group), group), x)
    assert_close(mp_ops._mp_allreduce(mp_ops._c_identity(x, group), group=group), 2 * x)


def extreme_and_uneven_logits(group):
    logits = to_tensor([[1e4, 1e4 + 1, -np.inf, 0, 1e4], [-3.0, 2, 1, 0, 5]], stop_gradient=False)
    labels, own = to_tensor([4, 1]), slice(0, 2) if group.rank == 0 else slice(2, 5)
    expected = F.cross_entropy(logits, labels[:, None], reduction="none")
    got, softmax = mp_ops._c_softmax_with_cross_entropy(logits[:, own], labels, group, True)
    assert_close(got, expected)
    assert_close(softmax, F.softmax(logits)[:, own])
    assert_close(*(umiak.grad(loss.sum(), logits)[0][:, own] for loss in (got, expected)))


def refusals():
    with pytest.raises(IndexError, match="12 is out of range for 12"):
        mpu.VocabParallelEmbedding(WORDS, WIDTH)(to_tensor([0, WORDS]))
    with pytest.raises(IndexError, match="-1 is out of range for 4"):
        mpu.ParallelCrossEntropy()(umiak.zeros([1, 2]), to_tensor([-1]))
    with pytest.raises(AssertionError, match="cannot divide out_features 3 among 2 ranks"):
        mpu.ColumnParallelLinear(4, 3)
    with pytest.raises(ValueError, match=r"cannot divide float32\[3\]"):
        sequence.ScatterOp.apply(umiak.zeros([3]))
    with pytest.raises(NotImplementedError, match="need DataParallel"):
        fleet.distributed_model(nn.HashEmbedding(2))


def is_alike(tensor):
    dist.all_gather(parts := [], tensor)
    return bool(umiak.equal_all(*parts))


def ranks_draw_slices_apart_and_the_rest_alike():
    assert is_alike(umiak.rand([8]))
    assert not is_alike(mpu.ColumnParallelLinear(4, 4).weight)
    with umiak.LazyGuard():
        lazy = mpu.RowParallelLinear(4, 4)
    lazy.weight.initialize()
    assert not is_alike(lazy.weight)
    with mpu.get_rng_state_tracker().rng_state():
        assert not is_alike(umiak.rand([8]))
    assert is_alike(umiak.rand([8]))


def drifted_copies_are_replaced():
    layer = nn.LayerNorm(2)
    optimizer = fleet.distributed_optimizer(umiak.optimizer.SGD(1.0, layer.parameters()))
    layer.weight.grad = umiak.full([2], 1.0 + dist.get_rank())
    optimizer.step()
    assert layer.weight.tolist() == [0, 0]


def all_ranks_skip_a_step_that_overflows_on_one():
    layer = mpu.ColumnParallelLinear(1, 2, nn.initializer.Constant(0), gather_output=False)
    sgd = umiak.optimizer.SGD(1.0, layer.parameters())
    for optimizer in (sgd, fleet.distributed_optimizer(sgd)):
        scaler = fleet.distributed_scaler(umiak.amp.GradScaler(init_loss_scaling=8))
        layer.weight.grad = umiak.full([1, 1], [1, np.inf][dist.get_rank()])
        scaler.step(optimizer), scaler.update()
        assert (layer.weight.item(), scaler._cache_founf_inf, scaler._scale.item()) == (0, True, 4)


def details():
    clipping_without_fleet()
    umiak.seed(dist.get_rank())
    group = start(mp=2).get_model_parallel_group()
    ranks_draw_slices_apart_and_the_rest_alike()
    whole_inputs_and_outputs(group)
    extreme_and_uneven_logits(group)
    drifted_copies_are_replaced()
    refusals()
    if umiak.amp.is_float16_supported():
        all_ranks_skip_a_step_that_overflows_on_one()


def test_clipping_random_streams_and_edge_cases_on_two_ranks(job):
    job(2, details)


def sharded_checkpoints():
    hcg = start(sharding=2)
    with umiak.utils.unique_name.guard():
        umiak.seed(0)
        model = Whole()
    optimizer = fleet.distributed_optimizer(momentum(model))
    step(model, optimizer, *sentences(0))
    weights, states = copy.deepcopy(model.state_dict()), []
    dist.all_gather_object(states, {k: v.numpy() for k, v in optimizer.state_dict().items()})
    step(model, optimizer, *sentences(1))
    for state in (states[dist.get_rank()], states[0] | states[1]):
        with umiak.utils.unique_name.guard():
            again = Whole()
        again.set_state_dict(weights)
        resumed = fleet.distributed_optimizer(momentum(again))
        resumed.set_state_dict(state)
        assert resumed.state_dict().keys() == states[dist.get_rank()].keys()
        step(again, resumed, *sentences(1))
        assert_same_weights(again, model, hcg.get_model_parallel_group())
    with pytest.raises(ValueError, match="another rank's share"):
        resumed.set_state_dict(states[1 - dist.get_rank()])


def averaging_by_hand():
    used, unused, own = (umiak.zeros([2], requires_grad=True) for _ in range(3))
    own.no_sync, own.grad = True, umiak.full([2], float(dist.get_rank()))
    if dist.get_rank():
        used.grad = umiak.ones([2])
    fused_allreduce_gradients([used, unused, own], None)
    assert (used.grad.tolist(), unused.grad, float(own.grad[0])) == (
        [0.5] * 2,
        None,
        dist.get_rank(),
    )


def streams():
    rank, stream = dist.get_rank(), dist.communication.stream
    own, two = to_tensor([rank + 1.0]), umiak.zeros([2])
    stream.all_gather(two, own, use_calc_stream=True)
    assert two.tolist() == [1, 2]
    stream.gather(own, gathered := [], dst=1)
    assert [float(x) for x in gathered] == [1, 2] * rank
    stream.reduce_scatter(own, two)
    assert float(own) == 2 * (rank + 1)
    stream.scatter(own, two * 10 * rank, src=1)
    assert float(own) == 10 * (rank + 1)
    got = umiak.zeros([1 + 2 * rank])
    stream.alltoall_single(got, two + 10 * rank, [[0, 1], [2, 1]][rank], [[0, 2], [1, 1]][rank])
    assert got.tolist() == [[11], [1, 2, 12]][rank]
    stream.reduce(own, 1, dist.ReduceOp.MIN)
    stream.all_reduce(own, sync_op=False).wait()
    assert float(own) == 20
    with pytest.raises(RuntimeError, match="use_calc_stream needs sync_op"):
        stream.broadcast(own, 0, sync_op=False, use_calc_stream=True)


def master_gradients_are_averaged_in_float32():
    layer = nn.Linear(1, 1, bias_attr=False).to(dtype="bfloat16")
    model = umiak.DataParallel(MixPrecisionLayer(layer, "bfloat16"))
    for _ in range(2):  # The second pass goes in buckets.
        layer.clear_gradients()
        model(umiak.full([1, 1], [256, 1][dist.get_rank()], "bfloat16")).sum().backward()
        assert layer.weight.grad.item() == 128.5


def exchanges():
    master_gradients_are_averaged_in_float32()
    streams()
    averaging_by_hand()
    sharded_checkpoints()


def test_streams_averaging_and_sharded_checkpoints(job):
    job(2, exchanges)


def test_the_last_axis_of_the_grid_is_the_fastest():
    grid = fleet.CommunicateTopology(["data", "model"], [2, 3])
    assert grid.get_comm_list("data") == [[0, 3], [1, 4], [2, 5]]
    assert grid.get_axis_list("data", 1) == [3, 4, 5]
    assert (grid.get_rank(data=1, model=2), grid.get_coord(4)) == (5, (1, 1))
    assert grid.get_rank_from_stage(4, data=0) == 1


def test_a_strategy_must_fit_the_job(alone):
    with pytest.raises(ValueError, match="need 2 ranks, in a job of 1"):
        start(mp=2)
    with pytest.raises(NotImplementedError, match="split_param"):
        fleet.DistributedStrategy().hybrid_configs["sharding_configs"].split_param = True


def test_a_tracker_refuses_a_name_or_seed_twice():
    tracker = mpu.RNGStatesTracker()
    tracker.add("one", 1)
    for name, seed in ("one", 2), ("two", 1):
        with pytest.raises(ValueError, match="already exists"):
            tracker.add(name, seed)
    with pytest.raises(ValueError, match="does not exist"), tracker.rng_state("two"):
        pass
