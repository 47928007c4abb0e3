"""A program that umiak cannot run as Paddle would is refused, by its file's name and the cause."""

import json
import random
import shutil
import struct

import numpy as np
import pytest

from tests.importing.recorded import Loaded, runs_in
from umiak import _core


def load(data):
    return _core.read_model(
        "the file", data if isinstance(data, bytes) else json.dumps(data).encode()
    )


def refused(data, cause, error=ValueError):
    with pytest.raises(error, match=f"^the file: .*{cause}"):
        load(data)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *parts):
    """A protobuf field of one integer, one float, or the parts' bytes."""
    if parts and isinstance(parts[0], int):
        return varint(number << 3) + varint(parts[0])
    if parts and isinstance(parts[0], float):
        return varint(number << 3 | 5) + struct.pack("<f", parts[0])
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(body)) + body


def attribute(name, value):
    kind, number = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10)}[type(value)]
    return field(4, field(1, name), field(2, kind), field(number, value))


def operator(kind, source, target, *more):
    slots = [
        field(side, field(1, slot), field(2, name))
        for side, slot, name in ((1, "X", source), (2, "Out", target))
    ]
    return field(4, field(3, kind), *slots, *more)


def program_desc(*operators):
    vector = field(2, field(1, 7), field(3, field(1, field(1, 5), field(2, 2))))
    return field(
        1,
        *(field(3, field(1, name), vector) for name in "xy"),
        operator("feed", "feed", "x", attribute("col", 0)),
        *operators,
        operator("fetch", "y", "fetch", attribute("col", 0)),
    )


@pytest.fixture
def pir(models):
    return json.loads((models / "3.3/branches.json").read_text())


def ops_of(pir):
    return pir["program"]["regions"][0]["blocks"][0]["ops"]


def first(pir, name):
    return next(op for op in ops_of(pir) if op["#"] == name)


def test_unknown_operators_are_all_listed():
    unknown = [operator(kind, "x", "y") for kind in ("zeta", "relu", "alpha", "zeta")]
    refused(program_desc(*unknown), "lacks its operators alpha, zeta$", NotImplementedError)


def test_unknown_ops_of_paddle_3_are_listed_by_their_own_names(pir):
    first(pir, "1.shape64")["#"] = "1.mul"
    first(pir, "1.slice")["#"] = "3.mine"
    refused(pir, "lacks its operators custom_op.mine, pd_op.mul$", NotImplementedError)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fuse_relu", True),
        ("fuse_activation", "relu"),
        ("use_quantizer", True),
        ("Scale_out", 0.5),
        ("mkldnn_data_type", "bfloat16"),
        ("head_number", 2),
        ("from_a_later_release", 0),
    ],
)
def test_an_attribute_that_may_change_the_result_is_refused(name, value):
    refused(program_desc(operator("relu", "x", "y", attribute(name, value))), f"not take {name}")


def test_attributes_that_ask_for_nothing_are_let_pass():
    idle = {"fuse_relu": False, "Scale_out": 1.0, "mkldnn_data_type": "float32", "op_role": 0}
    given = [attribute(*pair) for pair in idle.items()]
    assert load(program_desc(operator("relu", "x", "y", *given)))[1:] == (["x"], ["y"])


def test_an_unknown_attribute_that_is_a_variable_is_refused():
    computed = field(4, field(1, "gain"), field(2, 13), field(17, "x"))
    refused(program_desc(operator("relu", "x", "y", computed)), "not take gain")


def test_an_inconsistent_program_desc_is_refused():
    refused(program_desc(operator("relu", "z", "y")), "variable 'z' that it does not declare")
    refused(program_desc(operator("fetch", "x", "fetch", attribute("col", 0))), "two fetch")
    refused(program_desc(operator(b"\xffrelu", "x", "y")), "name that is not a line of UTF-8")
    refused(program_desc(operator("relu", "图", "y")), "variable '图'")
    own_block = field(4, field(1, "sub_block"), field(2, 8), field(12, 0))
    condition = field(1, field(1, "Condition"), field(2, "x"))
    refused(program_desc(operator("while", "x", "y", condition, own_block)), "no block of its own")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda pir: pir["base_code"].update(version=99), "version 99"),
        (lambda pir: pir.pop("program"), "not a program"),
        (lambda pir: ops_of(pir).reverse(), "before it has one"),
        (lambda pir: ops_of(pir).insert(2, first(pir, "1.shape64")), "twice"),
        (lambda pir: first(pir, "1.if")["regions"].pop(), "damaged pd_op.if"),
        (lambda pir: first(pir, "1.slice")["I"].append({"%": 1}), "damaged pd_op.slice"),
        (lambda pir: first(pir, "1.data")["O"][0]["TT"]["D"].__setitem__(1, [1] * 13), "12 axes"),
    ],
)
def test_an_inconsistent_json_program_is_refused(pir, damage, cause):
    damage(pir)
    refused(pir, cause)


@pytest.mark.parametrize("lead", [b"\xef\xbb\xbf", b"\n", b"\r\n "])
def test_json_may_have_been_saved_by_an_editor(pir, lead):
    assert load(lead + json.dumps(pir, indent=1).encode())[1:] == load(pir)[1:]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b'{"a":' * 10**6, "nests more than 1250 deep"),
        (lambda: b'{"a":[' + b"0," * 2**24 + b"0]}", "more than 16777216 fields"),
        (lambda: field(1) * (2**14 + 1), "more than 16384 blocks"),
        (lambda: field(1, field(3) * (2**20 + 1)), "more than 1048576 variables"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, cause):
    refused(make(), cause)


def test_a_long_name_that_is_read_often_counts_against_the_limit(pir):
    first(pir, "1.data")["A"][0]["AT"]["D"] = "x" * 2**20
    first(pir, "1.shape64").update({"#": "0.combine", "I": [{"%": 1}] * 10**5})
    refused(pir, "more than 16777216 fields")


def test_blocks_nest_only_so_deep():
    def loop(block):
        inner = field(4, field(1, "sub_block"), field(2, 8), field(12, block))
        return operator("while", "x", "y", field(1, field(1, "Condition"), field(2, "x")), inner)

    blocks = b"".join(field(1, loop(n + 1)) for n in range(1, 5000))
    refused(program_desc(loop(1)) + blocks, "nest at most 200 deep")


SAMPLES = [
    f"{release}/{label}{suffix}"
    for release, suffix in (("2.6", ".pdmodel"), ("3.3", ".json"))
    for label in ("lstm", "list_in_a_loop", "detector")
]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_program_is_refused(models, name):
    whole = (models / name).read_bytes()
    # A ProgramDesc can do without its last fields, which tell versions.
    for size in random.Random(0).sample(range(len(whole) // 8), 40):
        refused(whole[:size], "")


def mutated(data, choose):
    """With one byte changed, or in JSON one digit or one node of the tree."""
    if not data.startswith(b"{"):
        at = choose.randrange(len(data))
        return data[:at] + bytes([choose.choice([0, 1, 2, 255, data[at] ^ 1])]) + data[at + 1 :]
    tree, places = json.loads(data), []
    pending = [tree]
    for node in pending:
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                pending.append(node[key])
    (node, key), (other, other_key) = choose.sample(places, 2)
    stray = choose.choice([None, -1, 0, 1, 7, 2**63, 0.5, "", [], {}, other[other_key]])
    node[key] = json.loads(json.dumps(stray))
    if choose.random() < 0.2:
        del node[key]
    return json.dumps(tree).encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_program_loads_or_is_refused(models, name):
    whole, choose, messages = (models / name).read_bytes(), random.Random(name), []
    for _ in range(200):
        try:
            load(mutated(whole, choose))
        except (ValueError, NotImplementedError) as error:
            messages.append(str(error))
    assert messages
    assert [text for text in messages if not text.startswith("the file: ") or "\n" in text] == []


def test_parameters_that_do_not_fit_are_refused_by_their_file(models, tmp_path):
    shutil.copy(models / "3.3/lstm.json", tmp_path / "m.json")
    shutil.copy(models / "3.3/gru.pdiparams", tmp_path / "m.pdiparams")
    with pytest.raises(ValueError, match="m.pdiparams: it h"):
        Loaded(tmp_path / "m")


@pytest.mark.parametrize("release", ["2.6", "3.3"])
def test_boxes_that_are_miscounted_or_not_finite_are_refused(models, release):
    model = Loaded(models / release / "regions")
    (x, boxes, counts), _ = next(runs_in(models / release / "regions.npz"))
    with pytest.raises(ValueError, match="RoisNum counts 9 of 7 boxes"):
        model(x, boxes, counts + 1)
    with pytest.raises(ValueError, match="box 0 has a corner at nan"):
        model(x, np.full_like(boxes, np.nan), counts)


@pytest.mark.parametrize("release", ["2.6", "3.3"])
def test_a_list_that_stayed_empty_cannot_be_joined(models, release):
    with pytest.raises(ValueError, match="the list is empty"):
        Loaded(models / release / "slice_of_a_list")(np.ones([1, 3], "float32"))


def test_a_models_own_assertion_raises(models):
    with pytest.raises(ValueError, match="an assertion of the model failed"):
        Loaded(models / "3.3/assertion")(np.full([2, 3], 99, "float32"))


def test_a_weight_with_too_few_scales_is_refused(models, tmp_path):
    program, parameters = (f"quantized_weights.{kind}" for kind in ("pdmodel", "pdiparams"))
    # The first int8 weight gets three output channels in place of six.
    stored = (models / "2.6" / parameters).read_bytes()
    sizes, others = b"\x15\x10\x06\x10\x03\x10\x03\x10\x03", b"\x15\x10\x03\x10\x06\x10\x03\x10\x03"
    (tmp_path / parameters).write_bytes(stored.replace(sizes, others))
    (tmp_path / program).write_bytes((models / "2.6" / program).read_bytes())
    with pytest.raises(ValueError, match=r"the program has 6 scales for 'conv2d_0\.w_0'"):
        _core.load_model(*_core.find_model(str(tmp_path)))
