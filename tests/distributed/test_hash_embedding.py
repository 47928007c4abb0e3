"""The growing table, in one process and sharded."""

import copy
import errno
import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close, share
from tests.tables.table_files import ids_in
from umiak import distributed as dist
from umiak import nn, to_tensor
from umiak.nn import HashEmbedding
from umiak.nn import functional as F

IDS = np.array([0, 1, -1, 2**63 - 1, -(2**63), 2**32, *range(2**40, 2**50, 2**44)])
RULES = {
    "SGD": {},
    "Adagrad": {"initial_accumulator_value": 0.1},
    "Adam": {"lazy_mode": True},
    "AdamW": {"lazy_mode": True, "amsgrad": True},
    "Momentum": {"weight_decay": 0.01},
    "RMSProp": {"centered": True},
}


def optimizer_for(layer, rule="Adam", **more):
    return getattr(umiak.optimizer, rule)(
        0.05, parameters=layer.parameters(), **RULES[rule], **more
    )


def step(table, optimizer, ids):
    (table(to_tensor(ids)) - 1).square().mean().backward()
    optimizer.step()
    optimizer.clear_grad()


def peek(table, ids=IDS):
    table.eval()
    vectors = table(to_tensor(ids)).numpy()
    table.train()
    return vectors


def test_a_new_vector_depends_only_on_its_id_and_the_seed():
    many = np.arange(50_000) << 20
    first, second = HashEmbedding(5, init_range=2), HashEmbedding(5, init_range=2)
    vectors = first(to_tensor(many)).numpy()
    for part in np.split(many[::-1].copy(), 10):
        second(to_tensor(part))
    np.testing.assert_array_equal(peek(second, many), vectors)
    assert first.num_embeddings == len(np.unique(vectors, axis=0)) == len(many)
    assert (vectors.mean(), vectors.std()) == pytest.approx((0, 2 / 3**0.5), abs=0.01)
    assert HashEmbedding(5, init_range=2, seed=1)(to_tensor([0])).tolist() != vectors[:1].tolist()
    assert first(to_tensor([[0], [0]], "int32")).tolist() == [vectors[:1].tolist()] * 2


@pytest.mark.parametrize("rule", ["SGD", "Adagrad", "Adam", "AdamW"])
def test_it_trains_as_a_fixed_table_while_it_grows(rule):
    table, fixed = HashEmbedding(3), nn.Embedding(len(IDS), 3, sparse=True)
    fixed.weight.set_value(HashEmbedding(3)(to_tensor(IDS)).detach())
    optimizers = optimizer_for(table, rule), optimizer_for(fixed, rule)
    for reach in range(3, len(IDS), 7):
        # The second lookup grows the table between the first and its gradient.
        positions = [np.arange(reach - 2) // 2, np.arange(reach)]
        for layer, optimizer, names in zip(
            (table, fixed), optimizers, (IDS, np.arange(len(IDS))), strict=True
        ):
            sum((layer(to_tensor(names[p])) - 1).square().sum() for p in positions).backward()
            layer(to_tensor(names[: reach + 1]))
            optimizer.step()
            optimizer.clear_grad()
    assert_close(peek(table, IDS[:reach]), fixed.weight[:reach])


def test_a_half_table_has_master_weights_for_its_new_rows():
    table = HashEmbedding(3, dtype="float16", init_range=1)
    optimizer = optimizer_for(table, multi_precision=True)
    start = HashEmbedding(3, init_range=1)(to_tensor(IDS[:2])).numpy()
    for i in range(2):
        step(table, optimizer, IDS[i : i + 1])
    np.testing.assert_allclose(peek(table, IDS[:2]), start + np.array([[0.05], [0.037]]), atol=2e-3)


def test_an_id_is_admitted_at_its_count_and_not_in_eval():
    table = HashEmbedding(2, admit_after=3)
    optimizer = optimizer_for(table)
    step(table, optimizer, [7, 8, 7, 9, 9, 9])
    assert peek(table, [7, 7, 7, 8, 9, 10]).any(1).tolist() == [False] * 4 + [True, False]
    assert table(to_tensor([8, 7])).numpy().any(1).tolist() == [False, True]
    assert (table.num_embeddings, table.weight[0].tolist()) == (2, [0, 0])


@pytest.mark.parametrize("rule", RULES)
def test_an_old_id_is_forgotten_and_its_row_starts_afresh(rule):
    def train(first):
        table = HashEmbedding(2, max_age=2)
        optimizer = optimizer_for(table, rule)
        for ids in ([first, 1], [1, 1], [1, 1]):
            assert table.num_embeddings <= 2
            step(table, optimizer, ids)
        assert peek(table, [5, 1]).any(1).tolist() == [False, True]
        step(table, optimizer, [6, 1])
        assert table._table.core.find(to_tensor([6, 1])).max() == 2
        return peek(table, [6])

    np.testing.assert_array_equal(train(first=5), train(first=1))


def test_training_in_eval_mode_keeps_an_id_and_looking_does_not():
    table = HashEmbedding(2, max_age=2)
    optimizer = optimizer_for(table)
    step(table, optimizer, [1, 2])
    table.eval()
    for _ in range(5):
        table(to_tensor([2]))
        step(table, optimizer, [1, 3])
    assert peek(table, [1, 2, 3]).any(1).tolist() == [True, False, False]


def test_a_late_gradient_never_reaches_another_id():
    table = HashEmbedding(1, max_age=2, init_range=0)
    sgd = umiak.optimizer.SGD(1.0, table.parameters())
    late = table(to_tensor([1, 2])).sum()
    for ids in [2], [2], [2], [2, 3]:
        step(table, sgd, ids)
    before = peek(table, [1, 2, 3])
    late.backward()
    sgd.step()
    assert (peek(table, [1, 2, 3]) - before).tolist() == [[0], [-1], [0]]

    late, other = table(to_tensor([2, 3])).sum(), HashEmbedding(1)
    other(to_tensor([2, 3]))
    table.set_state_dict(other.state_dict())
    before = peek(table, [2, 3])
    (late + table(to_tensor([3])).sum()).backward()
    sgd.step()
    assert_close(peek(table, [2, 3]) - before, np.float32([[-1], [-2]]))


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("decay", [umiak.regularizer.L1Decay, umiak.regularizer.L2Decay])
def test_lazy_adam_decays_only_the_batchs_ids(decay, own):
    table = HashEmbedding(2, init_range=1)
    table.weight.regularizer = decay(0.1) if own else None
    optimizer = optimizer_for(table, weight_decay=None if own else decay(0.1))
    before = table(to_tensor([1, 2])).numpy()
    (table(to_tensor([1])) * 0).sum().backward()
    optimizer.step()
    assert_close(peek(table, [1, 2]), before - np.sign(before) * np.float32([[0.05], [0]]))


def trained(group=None, steps=6, rule="Adam", resume=None):
    """A model with a table, after some steps on this rank's share or else on whole batches."""
    umiak.seed(0)
    model = nn.Sequential(HashEmbedding(3, admit_after=2, max_age=3, group=group), nn.Linear(3, 1))
    wrapped = model if group is None else umiak.DataParallel(model)
    clip = nn.ClipGradByGlobalNorm(0.3)
    optimizer = optimizer_for(model, rule, grad_clip=clip)
    first = 0
    if resume:
        optimizer, dense = optimizer_for(model[0]), optimizer_for(model[1], "SGD")
        if os.path.exists(resume):
            first, weights = model[0].load(resume, optimizer)
            model[1].set_state_dict(weights)
    for number in range(first, first + steps):
        ids = np.random.default_rng(number).choice(IDS[: 1 if number == 1 else None], (12, 4))
        y = wrapped(to_tensor(ids if group is None else share(ids)))
        F.mse_loss(y, umiak.ones_like(y)).backward()
        for each in [optimizer, dense] if resume else [optimizer]:
            each.step()
            each.clear_grad()
    if resume:
        model[0].save(resume, optimizer, extra=(first + steps, model[1].state_dict()))
    return model, optimizer


def on_ranks_train():
    world = dist.get_group()
    for rule in RULES:
        (sharded, _), (whole, _) = trained(world, rule=rule), trained(rule=rule)
        assert_close(peek(sharded[0]), peek(whole[0]))
        assert_close(sharded[1].weight, whole[1].weight)
    dist.all_gather_object(counts := [], sharded[0].num_embeddings)
    assert sum(counts) == whole[0].num_embeddings > max(counts)
    assert peek(sharded[0], IDS[: dist.get_rank()]).shape == (dist.get_rank(), 3)
    with pytest.raises(ValueError, match="state is that of rank 0 of 1"):
        sharded.set_state_dict(whole.state_dict())
    optimizer = optimizer_for(sharded[0])
    step(sharded[0], optimizer, IDS)
    dist.all_gather_object(states := [], optimizer.state_dict())
    with pytest.raises(ValueError, match="state is that of rank"):
        optimizer.set_state_dict(states[dist.get_rank() - 1])


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_sharded_table_matches_one_process(job, ranks):
    job(ranks, on_ranks_train)


def on_ranks_wrap_tables():
    rank, table = dist.get_rank(), HashEmbedding(1)
    with pytest.raises(NotImplementedError, match="HashEmbedding that is not sharded"):
        umiak.DataParallel(table)
    table(to_tensor([5]))
    table.weight.stop_gradient = True
    frozen = umiak.DataParallel(table)
    assert frozen(to_tensor([5, 6])).numpy().any(1).tolist() == [True, False]
    table.weight.stop_gradient = False
    with pytest.raises(NotImplementedError, match="not sharded"):
        frozen(to_tensor([5]))
    table(to_tensor([6 + rank]))
    table.weight.stop_gradient = True
    with pytest.raises(ValueError, match="HashEmbedding of 2 ids"):
        umiak.DataParallel(table)

    own, sharded = (HashEmbedding(1, init_range=0, group=g) for g in (None, dist.get_group()))
    own.weight.no_sync = sharded.weight.stop_gradient = True
    models = umiak.DataParallel(own), umiak.DataParallel(sharded)
    sharded.weight.stop_gradient = False
    for model in models:
        model(to_tensor([rank])).sum().backward()
        umiak.optimizer.SGD(1.0, model.parameters()).step()
    assert peek(own, [rank, 1 - rank]).tolist() == [[-1], [0]]
    assert peek(sharded, [0, 1]).tolist() == [[-0.5], [-0.5]]


def test_data_parallel_never_mixes_the_rows_of_different_ids(job):
    job(2, on_ranks_wrap_tables)


def on_ranks_copy():
    model = umiak.DataParallel(HashEmbedding(1, init_range=0, group=dist.get_group()))
    if dist.get_rank() == 0:
        copy.deepcopy(model)
    for twin in copy.deepcopy(model), umiak.DataParallel(copy.deepcopy(model._layers)), model:
        twin(to_tensor([dist.get_rank()])).sum().backward()
        umiak.optimizer.SGD(1.0, twin.parameters()).step()
        assert peek(twin, [0, 1]).tolist() == [[-0.5], [-0.5]]


def test_a_copy_of_a_sharded_table_gets_the_mean_gradient(job):
    job(2, on_ranks_copy)


def on_ranks_save_their_own(folder):
    rank, table = dist.get_rank(), HashEmbedding(1)
    table.weight.no_sync = True
    table.load(f"{folder}/start")
    for name in "start", "new":
        if rank == 0:
            table.save(f"{folder}/{name}", extra=rank)
        dist.barrier()
        if rank == 1:
            with pytest.raises(FileExistsError, match=r"another table, that of the ranks \[0\]"):
                table.save(f"{folder}/{name}", extra=rank)
        assert HashEmbedding(1).load(f"{folder}/{name}") == 0
        dist.barrier()
    for _ in range(2):
        table.save(f"{folder}/rank {rank}")


def test_the_ranks_own_tables_do_not_replace_each_other(job, tmp_path):
    HashEmbedding(1).save(tmp_path / "start")
    job(2, on_ranks_save_their_own, tmp_path)


def on_ranks_save_apart(folder):
    table = HashEmbedding(1, group=dist.get_group())
    with pytest.raises((FileNotFoundError, RuntimeError), match="all ranks need one folder"):
        table.save(f"{folder}/{dist.get_rank()}")
    assert not list(Path(folder, str(dist.get_rank())).iterdir())
    dist.barrier()
    table.save(folder)
    with pytest.raises((FileExistsError, RuntimeError), match="holds another table"):
        HashEmbedding(1, group=dist.get_group()).save(folder)


def test_a_save_that_cannot_be_right_raises_on_all_ranks(job, tmp_path):
    job(2, on_ranks_save_apart, tmp_path)


def on_ranks_resume(folder):
    trained(dist.get_group(), 2, resume=folder)


def test_a_checkpoint_moves_between_numbers_of_ranks(job, tmp_path):
    folder = str(tmp_path / "moved table")
    trained(steps=2, resume=folder)
    for ranks in (3, 2, 2):
        job(ranks, on_ranks_resume, folder)
    (moved, _), (whole, _) = (
        trained(steps=2, resume=folder),
        trained(steps=10, resume=str(tmp_path / "whole")),
    )
    assert_close(peek(moved[0]), peek(whole[0]))
    assert len(os.listdir(folder)) == 2


def on_ranks_die_saving(folder):
    if dist.get_rank() == 1:
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    trained(dist.get_group(), 2, resume=folder)


def test_a_rank_killed_during_a_save_leaves_the_last_checkpoint(job, tmp_path):
    folder = str(tmp_path / "table")
    before = peek(trained(steps=2, resume=folder)[0][0])
    assert "rank 1 was killed" in job(2, on_ranks_die_saving, folder, succeeds=False).stderr
    np.testing.assert_array_equal(peek(trained(steps=0, resume=folder)[0][0]), before)


def test_a_checkpoint_of_the_first_release_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "saved/umiak-0.1", tmp_path / "old")
    old, new = trained(steps=2, resume=str(folder)), trained(steps=4, resume=str(tmp_path / "new"))
    assert_close(peek(old[0][0]), peek(new[0][0]))


def test_a_checkpoint_of_the_first_release_is_replaced_only_by_a_table_that_loaded_it(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "saved/umiak-0.1", tmp_path / "old")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    for other in HashEmbedding(4), HashEmbedding(3, seed=1):
        with pytest.raises(FileExistsError, match="may hold another table"):
            other.save(folder)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_failed_save_leaves_no_shard(tmp_path, monkeypatch):
    table, replace = HashEmbedding(2), os.replace
    table.save(tmp_path, extra=1)
    before = sorted(os.listdir(tmp_path))
    with pytest.raises(ValueError, match=r"HashEmbedding.save: the function at obj\['extra'\]"):
        table.save(tmp_path, extra=lambda: 0)

    def fill_the_disk(draft, path):
        if path.endswith(".pdtable"):
            raise OSError(errno.ENOSPC, "no room")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", fill_the_disk)
    with pytest.raises(OSError, match="no room"):
        table.save(tmp_path, extra=2)
    assert (sorted(os.listdir(tmp_path)), table.load(tmp_path)) == (before, 1)


class Scaled(HashEmbedding):
    def __init__(self, value):
        super().__init__(2, max_age=2, init_range=1)
        self.scale = self.create_parameter([2], default_initializer=nn.initializer.Constant(value))
        self.register_buffer("shift", umiak.full([2], value))
        self.head, self.notes = nn.Linear(2, 2), [value]

    def forward(self, ids):
        return self.head(super().forward(ids) * self.scale + self.shift)


@pytest.mark.parametrize("nest", [lambda table: table, nn.Sequential], ids=["alone", "nested"])
@pytest.mark.parametrize("way", ["state_dict", "Model"])
def test_a_subclass_has_its_own_state_restored(way, nest, tmp_path):
    model, twin = nest(Scaled(2.0)), nest(Scaled(3.0))
    churn(model, optimizer_for(model), range(3))
    if way == "Model":
        umiak.Model(model).save(tmp_path / "m")
        umiak.Model(twin).load(tmp_path / "m")
    else:
        assert twin.set_state_dict(model.state_dict()) == ([], [])
    np.testing.assert_array_equal(peek(twin), peek(model))


@pytest.mark.parametrize("order", [1, -1], ids=["table first", "optimizer first"])
def test_a_copy_with_its_optimizer_trains_on_as_the_original_does(order):
    table = Scaled(2.0)
    table.register_forward_post_hook(lambda layer, inputs, output: output * 3)
    table.weight.optimize_attr["learning_rate"] = 0.5
    optimizer = optimizer_for(table)
    churn(table, optimizer, range(5))
    before = peek(table)
    twin, twins = copy.deepcopy((table, optimizer)[::order])[::order]
    assert (type(twin), twin.notes, twin.notes is table.notes) == (Scaled, [2.0], False)
    for pair in (twin, twins), (table, optimizer):
        np.testing.assert_array_equal(peek(table), before)
        churn(*pair, [5, 6, 0, 7])
    np.testing.assert_array_equal(peek(twin), peek(table))
    assert not np.array_equal(peek(twin), before)


def test_a_copy_keeps_optimizer_state_that_waits_for_its_table():
    table, optimizer = churned(5)
    new, news = churned(0)
    news.set_state_dict(optimizer.state_dict())
    twin, twins = copy.deepcopy((new, news))
    twin.set_state_dict(table.state_dict())
    churn(twin, twins, range(5, 7))
    np.testing.assert_array_equal(peek(twin), peek(churned(7)[0]))


def test_a_damaged_checkpoint_is_named_and_changes_nothing(tmp_path):
    model, optimizer = trained()
    table, before = model[0], peek(model[0])
    HashEmbedding(4).save(tmp_path)
    with pytest.raises(ValueError, match=r"rows are float32\[3\], and those stored float32\[4\]"):
        table.load(tmp_path)
    with pytest.raises(ValueError, match="saved without an optimizer"):
        table.load(tmp_path, optimizer)
    shutil.copytree(Path(__file__).parent / "saved/umiak-0.1", tmp_path, dirs_exist_ok=True)
    (shard,) = tmp_path.glob("*.pdshard")
    stored = {"values": np.zeros((2, 3), "float32"), "state": None}
    for entries, words in ([[5, 1, 0], [5, 1, 0]], "stored twice"), ([[5, 9, 0]], "damaged"):
        umiak.save({"entries": np.array(entries), **stored}, str(shard))
        with pytest.raises(ValueError, match=words):
            table.load(tmp_path)
    for state in [1], {"moment1": "text"}:
        umiak.save({**stored, "entries": np.array([[5, 1, 0]]), "state": state}, str(shard))
        with pytest.raises(ValueError, match="damaged"):
            table.load(tmp_path, optimizer)
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(ValueError, match=shard.name):
        table.load(tmp_path)
    np.testing.assert_array_equal(peek(table), before)


@pytest.mark.parametrize("way", ["state_dict", "Model"])
def test_one_process_resumes_in_paddles_usual_ways(way, tmp_path):
    with umiak.utils.unique_name.guard():
        model, optimizer = trained()
    with umiak.utils.unique_name.guard():
        twin, twins = trained(steps=0)
    if way == "Model":
        first, second = umiak.Model(model), umiak.Model(twin)
        first.prepare(optimizer), second.prepare(twins)
        first.save(tmp_path / "m"), second.load(tmp_path / "m")
    else:
        for source, target in (model, twin), (optimizer, twins):
            umiak.save(source.state_dict(), str(tmp_path / "state"))
            target.set_state_dict(umiak.load(str(tmp_path / "state")))
    copied = copy.deepcopy(model)
    np.testing.assert_array_equal(peek(copied[0]), peek(model[0]))
    for pair in (model, optimizer), (twin, twins):
        step(*pair, np.tile(IDS, 2))
    np.testing.assert_array_equal(peek(twin[0]), peek(model[0]))
    assert copied[0].num_embeddings < model[0].num_embeddings


def churned(steps, rule="Adam", dtype="float32", **more):
    """A table whose rows have passed from id to id, with its optimizer."""
    with umiak.utils.unique_name.guard():
        table = HashEmbedding(2, max_age=2, dtype=dtype, init_range=1)
    optimizer = optimizer_for(table, rule, **more)
    churn(table, optimizer, range(steps))
    return table, optimizer


def churn(table, optimizer, numbers):
    for number in numbers:
        step(table, optimizer, np.random.default_rng(number).choice(IDS, 6 if number else 99))


@pytest.mark.parametrize("order", ["table first", "optimizer first"])
@pytest.mark.parametrize("target", ["new", "trained on"])
@pytest.mark.parametrize(
    "options",
    [{}, {"rule": "Momentum"}, {"rule": "SGD", "dtype": "float16", "multi_precision": True}],
    ids=["Adam", "Momentum", "master"],
)
def test_held_state_dicts_resume_in_either_order(order, target, options):
    table, optimizer = churned(5, **options)
    held = [table.state_dict(), optimizer.state_dict()]
    churn(table, optimizer, range(5, 12))
    if target == "new":
        table, optimizer = churned(0, **options)
    pairs = list(zip((table, optimizer), held, strict=True))
    for owner, state in pairs if order == "table first" else pairs[::-1]:
        owner.set_state_dict(state)
    churn(table, optimizer, range(5, 7))
    np.testing.assert_array_equal(peek(table), peek(churned(7, **options)[0]))


@pytest.mark.parametrize("way", ["state_dict", "folder", "optimizer"])
def test_restoring_one_part_leaves_each_id_its_moments(way, tmp_path):
    table, optimizer = churned(5)
    if way == "state_dict":
        table.set_state_dict(table.state_dict())
    elif way == "optimizer":
        optimizer.set_state_dict(optimizer.state_dict())
    else:
        table.save(tmp_path)
        table.load(tmp_path)
    churn(table, optimizer, range(5, 7))
    np.testing.assert_array_equal(peek(table), peek(churned(7)[0]))


def test_restored_weights_replace_their_master_weights():
    table, optimizer = churned(1, "SGD", "float16", multi_precision=True)
    state = table.state_dict()
    table.set_state_dict({**state, "weight": umiak.ones_like(state["weight"])})
    churn(table, optimizer, [0])
    assert set(peek(table).flat) == {0, 1}


@pytest.mark.parametrize("order", [1, -1])
def test_state_dicts_of_the_first_release_resume(order):
    """Those hold every row, and the optimizer's has no ids."""
    table, optimizer = churned(5)
    entries, moments = table._table.core.entries()[:, :3], table._table.state_of(optimizer)
    weights = {**table.state_dict(), "weight": table.weight.numpy(), "entries": entries}
    moments = {f"{table.weight.name}_{slot}_0": x.numpy() for slot, x in moments.items()}
    churn(table, optimizer, range(5, 12))
    for owner, state in [(table, weights), (optimizer, moments)][::order]:
        owner.set_state_dict(state)
    churn(table, optimizer, range(5, 7))
    np.testing.assert_array_equal(peek(table), peek(churned(7)[0]))


def test_no_file_holds_evicted_rows(tmp_path):
    table, optimizer = churned(5)
    table.save(tmp_path, optimizer)
    assert ids_in(*tmp_path.glob("*.pdrows")) == sorted(table.ids().tolist())
    parts = table.state_dict(), optimizer.state_dict()
    shapes = [getattr(x, "shape", []) for part in parts for x in part.values()]
    heights = [shape[0] for shape in shapes if shape[1:] == [2]]
    assert heights == [table.num_embeddings + 1] * 3
    assert table.num_embeddings < len(table.weight) / 2


@pytest.mark.parametrize("api", ["modern", "fluid"])
def test_a_checkpoint_resumes_the_schedule(api, tmp_path):
    def rates(table, count, act):
        if api == "fluid":
            rate = umiak.fluid.dygraph.ExponentialDecay(0.1, 1, 0.5)
            optimizer = umiak.fluid.optimizer.SGD(rate, table.parameters())
        else:
            lr = umiak.optimizer.lr
            rate = lr.LinearWarmup(lr.ExponentialDecay(0.1, 0.5), 2, 0.0, 0.1)
            optimizer = umiak.optimizer.SGD(rate, table.parameters())
        for number in range(count):
            if number == count - 2:
                act(tmp_path, optimizer)
            step(table, optimizer, [1])
            if api == "modern":
                rate.step()
            yield optimizer.get_lr()

    first, second = HashEmbedding(2), HashEmbedding(2)
    assert list(rates(first, 6, first.save))[-2:] == list(rates(second, 2, second.load))


def test_a_folder_belongs_to_one_table(tmp_path):
    users, items = HashEmbedding(2), HashEmbedding(2)
    users.save(tmp_path, extra="users")
    with pytest.raises(FileExistsError, match="holds another table"):
        items.save(tmp_path / "." / "")
    assert len(os.listdir(tmp_path)) == 2
    resumed = HashEmbedding(2)
    assert resumed.load(tmp_path) == "users"
    resumed.save(tmp_path)
    users.save(tmp_path)
    del users, resumed
    for other in HashEmbedding(3), HashEmbedding(2, seed=1):
        with pytest.raises(FileExistsError, match="holds another table"):
            other.save(tmp_path)
    items.save(tmp_path, extra="a new run")
    assert items.load(tmp_path) == "a new run"


def test_savers_and_readers_of_one_folder_wait_for_each_other(tmp_path):
    tables, faults = [HashEmbedding(2) for _ in range(3)], []
    tables[0].save(tmp_path, extra=0)
    for number, table in enumerate(tables):
        table.load(tmp_path)
        table(umiak.arange(number))

    def work(number, table):
        try:
            for _ in range(40):
                if number:
                    table.save(tmp_path, extra=number)
                else:
                    assert table.load(tmp_path) == table.num_embeddings
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=work, args=pair) for pair in enumerate(tables)]
    for act in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            act(thread)
    assert (faults, len(os.listdir(tmp_path))) == ([], 2)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: HashEmbedding(0), ValueError, "embedding_dim must be"),
        (lambda: HashEmbedding(2, admit_after=0), ValueError, "admit_after must be"),
        (lambda: HashEmbedding(2, max_age=1.5), ValueError, "max_age must be"),
        (lambda: HashEmbedding(2, dtype="int32"), TypeError, "floating dtype"),
        (lambda: HashEmbedding(2)(umiak.ones([1])), TypeError, "got float32"),
    ],
)
def test_bad_arguments_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()
