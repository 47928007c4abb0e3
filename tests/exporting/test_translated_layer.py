import copy
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.exporting.export_models import MODELS, SIZES, arrays_of, make, specs_of
from umiak import jit, nn

SAVED = Path(__file__).parent / "saved"


def gradients(model, inputs):
    results = model(*inputs)
    results = results if isinstance(results, list | tuple) else [results]
    sum(x.sin().sum() for x in results if x.is_floating_point()).backward()
    return {p.name: p.grad.to_dense().numpy() for p in model.parameters() if p.grad is not None}


@pytest.mark.parametrize("label", [label for label in MODELS if label != "resnet18"])
def test_a_loaded_model_has_the_gradients_of_the_layer(label, prefix):
    model, names = make(label), MODELS[label][1]
    jit.save(model, prefix, specs_of(names))
    inputs = list(map(umiak.to_tensor, arrays_of(names, SIZES[0])))
    expected, found = gradients(model, inputs), gradients(jit.load(prefix), inputs)
    assert found.keys() == expected.keys()
    for name, gradient in expected.items():
        np.testing.assert_allclose(found[name], gradient, 1e-3, 1e-4 * max(abs(gradient).max(), 1))


def test_gradients_reach_the_inputs_but_stop_where_they_did(exported):
    class Partly(nn.Layer):
        def __init__(self):
            super().__init__()
            self.trained, self.frozen = self.create_parameter([2]), self.create_parameter([2])
            self.frozen.stop_gradient = True

        def forward(self, x):
            with umiak.no_grad():
                unseen = x * self.trained
            return x * x.detach() + unseen + self.trained * 3 + self.frozen

    loaded, x = exported(Partly(), [None, 2]), umiak.to_tensor([[2.0, 5]], stop_gradient=False)
    loaded(x).sum().backward()
    assert x.grad.tolist() == [[2, 5]]
    assert [p.stop_gradient for p in loaded.parameters()] == [False, True]
    assert loaded.param_0.grad.tolist() == [3, 3]
    with umiak.no_grad():
        assert loaded(x).stop_gradient


def test_a_loaded_model_is_fine_tuned_and_saved_again(exported, prefix):
    loaded, x = exported(nn.Linear(2, 1), [None, 2]), umiak.randn([64, 2])
    untouched, target = copy.deepcopy(loaded), x.sum(1, keepdim=True)
    before = untouched(x).numpy()
    optimizer = umiak.optimizer.SGD(0.2, loaded.parameters())
    loaded.train()
    for _ in range(100):
        nn.functional.mse_loss(loaded(x), target).backward()
        optimizer.step()
        optimizer.clear_grad()
    np.testing.assert_array_equal(untouched(x).numpy(), before)
    jit.save(loaded, prefix)
    untouched.set_state_dict(loaded.state_dict())
    for model in (jit.load(prefix), untouched):
        np.testing.assert_allclose(model(x.numpy()).numpy(), target.numpy(), atol=1e-4)


def test_train_mode_changes_neither_dropout_nor_batch_norm(exported):
    loaded = exported(nn.Sequential(nn.BatchNorm1D(2), nn.Dropout()), [None, 2])
    x = umiak.randn([8, 2])
    assert not loaded.training
    expected = loaded(x).tolist()
    loaded.train()
    assert loaded(x).tolist() == loaded(x).tolist() == expected


def test_bad_calls_name_their_cause(exported, prefix):
    loaded = exported(lambda x: x + 1, [None, 2])
    with pytest.raises(ValueError, match=r"takes the inputs \['x'\], got 0"):
        loaded()
    with pytest.raises(ValueError, match="'x' has shape"):
        loaded(umiak.ones([2, 3]))
    with pytest.raises(
        ValueError, match=r"input 'x' must be float32\[-1, 2\], got float32\[-1, 3\]"
    ):
        exported(nn.Sequential(loaded), [None, 3])
    with pytest.raises(ValueError, match="there is no model here"):
        jit.load(f"{prefix}-missing")


def test_a_model_that_the_first_release_exported_still_runs():
    """It is `relu(x @ [[1, -2], [3, 4]] + [0.5, 0]).reshape([x.shape[0], -1]) / x.shape[1]`."""
    loaded = jit.load(SAVED / "umiak-0.1")
    assert loaded(umiak.to_tensor([[[1.0, 0], [1, 1]]])).tolist() == [[0.75, 0, 2.25, 1]]
