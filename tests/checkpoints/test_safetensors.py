import io
import json

import numpy as np
import pytest

import umiak

library = pytest.importorskip("safetensors.numpy")

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64"


def test_every_dtype_and_layout_comes_back(tmp_path):
    values = umiak.arange(6).reshape([2, 3])
    state = {dtype: values.astype(dtype).T for dtype in DTYPES.split()}
    state |= {"scalar": umiak.to_tensor(3), "empty": umiak.ones([0, 2]), "tied": state["int8"]}
    for target in (tmp_path / "new" / "weights", io.BytesIO()):
        umiak.save(state, target, safetensors=True)
        if isinstance(target, io.BytesIO):
            target.seek(0)
        loaded = umiak.load(target, safetensors=True)
        assert loaded.keys() == state.keys()
        for key, tensor in state.items():
            assert (loaded[key].dtype, loaded[key].place) == (tensor.dtype, tensor.place)
            np.testing.assert_array_equal(loaded[key].numpy(), tensor.numpy(), strict=True)
        assert loaded["float32"].add_(umiak.ones([])).sum() == 21


def test_the_library_and_umiak_read_each_others_files(tmp_path):
    path, array = tmp_path / "weights", np.arange(6, dtype="float32").reshape(2, 3)
    library.save_file({"w": array}, path, {"format": "np"})
    got = umiak.load(path, safetensors=True, return_numpy=True)["w"]
    np.testing.assert_array_equal(got, array, strict=True)
    umiak.save({"w": array.astype(">f4")}, path, safetensors=True)
    np.testing.assert_array_equal(library.load_file(path)["w"], array, strict=True)
    umiak.save({"w": umiak.ones([1], "bfloat16")}, path, safetensors=True)
    assert json.loads(path.read_bytes()[8:-2])["w"]["dtype"] == "BF16"


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ([np.ones(1)], "needs a dict of tensors, got list"),
        ({"LR_Scheduler": {"last_lr": 1}}, "'LR_Scheduler' is a dict"),
        ({1: np.ones(1)}, "cannot have the key 1"),
        ({"__metadata__": np.ones(1)}, "cannot have the key"),
        ({"w": np.ones(1, "complex128")}, "cannot hold 'w', which is complex128"),
    ],
)
def test_what_the_format_cannot_hold_leaves_the_old_file(tmp_path, state, message):
    (path := tmp_path / "weights").write_text("old")
    with pytest.raises(ValueError, match=message):
        umiak.save(state, path, safetensors=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_cannot_be_loaded_is_named(tmp_path):
    path = tmp_path / "weights"
    library.save_file({"w": np.ones(4, "uint16")}, path)
    with pytest.raises(ValueError, match="weights has 'w' in U16, a dtype that umiak lacks"):
        umiak.load(path, safetensors=True)
    with pytest.raises(ValueError, match="pass safetensors=True"):
        umiak.load(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="weights is not a whole safetensors file"):
        umiak.load(path, safetensors=True)
