"""Ragged batches: pooling and reshaping, recurrent layers, the CRF and its metrics."""

from tests.fluid.fluid_table import case, given, ids, real, takes
from tests.fluid.network_cases import FORWARD, layer
from umiak import fluid

L = fluid.layers
RAGGED, GAPPED, NESTED = [[2, 4, 1, 4]], [[2, 0, 3, 0]], [[2, 1], [2, 1, 3]]

for kind in ("sum", "average", "sqrt", "max", "first", "last"):
    layer(f"sequence_pool {kind}", real(2, 3, lod=RAGGED), pool_type=kind)
    layer(f"sequence_pool {kind} with gaps", real(3, lod=GAPPED), pool_type=kind, pad_value=0.5)
layer("sequence_pool nested", real(3, lod=NESTED), pool_type="sum")
layer("sequence_pool of ties", given([[1, 0], [1, 0], [0, 0]], "float32", [[3]]), pool_type="max")
layer("sequence_first_step", real(3, lod=RAGGED))
layer("sequence_last_step", real(3, lod=RAGGED))
layer("sequence_softmax", real(1, lod=RAGGED))
layer("sequence_softmax of a vector", real(lod=RAGGED))
layer("sequence_reverse", real(3, lod=GAPPED))
layer("sequence_reshape", real(4, lod=RAGGED), new_dim=2)
layer("sequence_conv", real(3, lod=RAGGED), num_filters=2, act="tanh")
layer("sequence_conv ahead", real(3, lod=GAPPED), num_filters=2, filter_size=4, padding_start=1)
layer("sequence_expand", real(4, 2), ids(2, 1, lod=GAPPED))
layer("sequence_expand of sequences", real(2, lod=[[1, 2]]), ids(2, 1, lod=NESTED), ref_level=0)
layer("sequence_expand_as", real(4, 2), ids(2, 1, lod=RAGGED))
layer(
    "sequence_slice", real(2, lod=RAGGED), given([[0], [1], [0], [2]]), given([[1], [3], [1], [2]])
)
layer("sequence_enumerate", ids(9, 1, lod=RAGGED), win_size=3, pad_value=-1, options=FORWARD)
layer("sequence_scatter", real(4, 5), ids(5, 1, lod=RAGGED), real(1, lod=RAGGED))
layer("sequence_mask", given([[3, 0], [1, 2]]), options=FORWARD)
layer("sequence_mask to a length", given([3, 0]), maxlen=5, dtype="float32", options=FORWARD)
layer(
    "sequence_mask to a variable's length",
    given([3, 0]),
    given([4], "int32", batched=False),
    options=FORWARD,
)
layer("sequence_unpad", real(3, 4, 2), given([2, 4, 1]))
layer("sequence_unpad of a matrix", real(3, 4), given([2, 4, 1]))
case(
    "sequence_pad",
    lambda x: L.sequence_pad(x, L.fill_constant([1], "float32", 7)),
    real(2, lod=GAPPED),
    shapes=False,
)
case(
    "sequence_pad with a row",
    lambda x: L.sequence_pad(x, L.ones([2], "float32"), 6),
    real(2, lod=RAGGED),
)
case(
    "sequence_concat",
    lambda *x: L.sequence_concat(list(x)),
    real(2, lod=RAGGED),
    real(2, lod=GAPPED),
)
case(
    "sequence_conv_pool",
    lambda x: fluid.nets.sequence_conv_pool(x, 2, 3, act="tanh", pool_type="sqrt"),
    real(3, lod=RAGGED),
    eager=False,
)
layer("lod_reset", real(6, 2), target_lod=[0, 4, 6])
layer("lod_reset from a tensor's LoD", real(6, 2), ids(2, 1, lod=NESTED))
layer("lod_reset from a tensor's values", real(2, lod=[[6]]), given([0, 1, 6], "int32"))
layer("lod_append", real(2, lod=[[2, 1]]), level=[0, 1, 2, 3])

DRIVE, STATE = real(12, lod=RAGGED), real(4, 3)


def lstm(label, drive, *sizes, **arguments):
    """Paddle passes no gradient back from the memory, so that is compared by its values alone."""

    def build(x):
        hidden, memory = getattr(L, label.split()[0])(x, x.shape[1], *sizes, **arguments)
        memory.stop_gradient = True
        return hidden, memory

    case(label, build, drive, eager=False)


lstm("dynamic_lstm", DRIVE)
lstm("dynamic_lstm reversed", real(76, lod=GAPPED), use_peepholes=False, is_reverse=True)
lstm(
    "dynamic_lstm with other activations",
    DRIVE,
    gate_activation="tanh",
    cell_activation="identity",
    candidate_activation="relu",
)
lstm("dynamic_lstm as in the book", DRIVE, cell_activation="sigmoid", candidate_activation="relu")
lstm("dynamic_lstmp", DRIVE, 2, is_reverse=True)
case(
    "dynamic_lstm from a state",
    lambda x, h, c: L.dynamic_lstm(x, 12, h, c)[0],
    DRIVE,
    STATE,
    STATE,
    eager=False,
)
layer(
    "dynamic_lstmp with clipping",
    DRIVE,
    size=12,
    proj_size=2,
    cell_clip=0.2,
    proj_clip=0.03,
    proj_activation="identity",
    options=FORWARD,
)
layer("dynamic_gru", DRIVE, size=4)
layer("dynamic_gru wide", real(111, lod=[[5, 0, 1, 2, 5, 3, 4, 4, 2]]), size=37, is_reverse=True)
layer(
    "dynamic_gru reversed",
    real(12, lod=GAPPED),
    size=4,
    is_reverse=True,
    candidate_activation="relu",
)
case(
    "dynamic_gru from a state",
    lambda x, h: L.dynamic_gru(x, 4, h_0=h, origin_mode=True),
    DRIVE,
    real(4, 4),
    eager=False,
)
case("gru_unit", lambda x, h: L.gru_unit(x, h, 9)[0], real(4, 9), STATE, eager=False)
layer(
    "gru_unit in its first form",
    real(4, 9),
    STATE,
    size=9,
    origin_mode=True,
    options=FORWARD,
)
layer("lstm_unit", real(4, 2), STATE, STATE, forget_bias=0.5)

layer("dynamic_gru in its first form", DRIVE, size=4, origin_mode=True, options=FORWARD)

EMISSION, TAGS = real(5, lod=RAGGED), ids(5, 1, lod=RAGGED)
PADDED = real(3, 4, 5), ids(5, 3, 4, 1), given([[2], [4], [1]])


@takes(EMISSION, TAGS, eager=False)
def crf(emission, tags):
    cost = L.linear_chain_crf(emission, tags, fluid.ParamAttr("moves"))
    attr = fluid.ParamAttr("moves")
    return cost, L.crf_decoding(emission, attr), L.crf_decoding(emission, attr, tags)


case("crf with many tags", crf, real(37, lod=RAGGED), ids(37, 1, lod=RAGGED), eager=False)


@takes(*PADDED, eager=False)
def crf_of_a_padded_batch(emission, tags, length):
    attr = fluid.ParamAttr("moves")
    cost = L.linear_chain_crf(emission, tags, attr, length)
    return (
        cost,
        L.crf_decoding(emission, attr, length=length),
        L.crf_decoding(emission, attr, tags, length),
    )


LONG = [[30, 1, 25]]
for scheme, tags in {"plain": 3, "IOB": 5, "IOE": 5, "IOBES": 9}.items():
    case(
        f"chunk_eval {scheme}",
        lambda x, y, s=scheme: [
            L.chunk_eval(x, y, s, 2),
            L.chunk_eval(x, L.elementwise_max(x, y), s, 2, [1]),
        ],
        ids(tags, 1, lod=LONG),
        ids(tags, 1, lod=LONG),
        gradients=False,
    )
case(
    "chunk_eval of a padded batch",
    lambda x, y, n: L.chunk_eval(x, y, "IOB", 1, seq_length=n),
    ids(3, 2, 20),
    ids(3, 2, 20),
    given([20, 9]),
    gradients=False,
)
layer("edit_distance", ids(4, 1, lod=GAPPED), ids(4, 1, lod=RAGGED), options=FORWARD)
layer(
    "edit_distance without some tokens",
    ids(4, 1, lod=LONG),
    ids(4, 1, lod=[[9, 7, 20]]),
    normalized=False,
    ignored_tokens=[0],
    options=FORWARD,
)
case(
    "edit_distance of a padded batch",
    lambda x, y, m, n: L.edit_distance(x, y, False, None, m, n),
    ids(3, 2, 6),
    ids(3, 2, 5),
    given([6, 2]),
    given([3, 5]),
    gradients=False,
    shapes=False,
)
