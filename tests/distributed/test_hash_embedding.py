"""The growing table, in one process and sharded."""

import copy
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import umiak
from rank import assert_close, share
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
        assert table.weight.shape == [3, 2]
        return peek(table, [6])

    np.testing.assert_array_equal(train(first=5), train(first=1))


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


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_sharded_table_matches_one_process(job, ranks):
    job(ranks, on_ranks_train)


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


def test_a_damaged_checkpoint_is_named_and_changes_nothing(tmp_path):
    model, optimizer = trained()
    table, before = model[0], peek(model[0])
    HashEmbedding(4).save(tmp_path)
    with pytest.raises(ValueError, match=r"rows are float32\[3\], and those stored float32\[4\]"):
        table.load(tmp_path)
    with pytest.raises(ValueError, match="saved without an optimizer"):
        table.load(tmp_path, optimizer)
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
