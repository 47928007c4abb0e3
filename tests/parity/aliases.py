"""Whether a result is its input, shares its memory or is a copy; and what survives a change.

The op table's samples give every function real work. The shortcuts lie in calls that have none, so
those are here: every function and method on one tensor alone, and with arguments that ask for
nothing.
"""

import copy
import functools
import pickle

import numpy as np

import umiak
from tests.ops.table import leaves
from tests.parity.signatures import resolve

NAMES = {"paddle": umiak, "F": umiak.nn.functional, "nn": umiak.nn, "copy": copy, "pickle": pickle}
DTYPES = ("float32", "int64", "bool", "complex64")
SHAPES = ([], [1], [1, 1], [2, 3])

IDLE_CALLS = """
    paddle.cast(x, x.dtype); x.cast(name); x.astype(x.dtype); x.astype(name); +x; x.T; x.mT; x.data
    x.to(name); x.to(x.dtype); x.to(dtype=name); x.to("cpu"); x.to(x.place); x.to("cpu", name)
    x.to(x); x.to("cpu", copy=True); paddle.Tensor(x); paddle.to_tensor(x, name); paddle.assign(x)
    copy.copy(x); copy.deepcopy(x); pickle.loads(pickle.dumps(x))
    x[...]; x[:]; x[None]; x[0]; x[0:1]; x[::-1]; x[[0]]; x[..., :]; x[True]; x[()]
    x.reshape(x.shape); x.view(x.shape); x.view(x.dtype); x.expand(x.shape); x.expand_as(x)
    x.broadcast_to(x.shape); paddle.broadcast_tensors([x, x]); x.tile([1]); x.flip([]); x.flip([0])
    x.transpose(list(range(x.ndim))); x.moveaxis(0, 0); x.squeeze(0); x.unsqueeze([]); x.roll(0)
    x.flatten(0, 0); x.split(1); x.chunk(1); paddle.concat([x]); paddle.stack([x])
    paddle.add_n([x])
    paddle.add_n(x); paddle.meshgrid([x]); x.slice([0], [0], [9]); x.repeat_interleave(1, 0)
    x.strided_slice([0], [0], [9], [1]); paddle.crop(x, x.shape); x.sum(0, keepdim=True); x.sum([])
    x.max(0, True); x.mean(0, True); x.prod(0, True); x.all(0, True); x.cumsum(0); x.topk(1)
    x + 0; x - 0; x * 1; x / 1; x // 1; x ** 1; x.pow(1); x.scale(1.0); x.round(2)
    x.clip(None, None)
    paddle.einsum("ij->ij", x); paddle.einsum("ij->ji", x); paddle.einsum("ij", x)
    paddle.einsum("ii->i", x); paddle.full(x.shape, x, name); paddle.where(x == x, x, x)
    F.pad(x, [0, 0] * x.ndim); F.dropout(x, 0.0); F.dropout(x, 0.5, training=False)
    F.dropout(x, 0.0, training=False); F.dropout(x, 0.5, axis=0, training=False)
    F.dropout(x, 0.5, training=False, mode="downscale_in_infer"); F.label_smooth(x, epsilon=0.0)
    nn.Identity()(x); nn.Flatten(0, 0)(x); nn.Dropout().eval()(x); nn.Sequential()(x)
    F.dropout2d(image, 0.0); F.dropout2d(image, training=False); F.alpha_dropout(x, training=False)
    F.interpolate(image, image.shape[2:]); F.interpolate(image, scale_factor=1, mode="bilinear")
    F.interpolate(image, image.shape[2:], mode="area"); F.max_pool2d(image, 1)
    F.avg_pool2d(image, 1)
    F.adaptive_avg_pool2d(image, image.shape[2:]); F.adaptive_max_pool2d(image, image.shape[2:])
    F.pixel_shuffle(image, 1); F.pixel_unshuffle(image, 1); F.channel_shuffle(image, 1)
    F.unfold(image, 1); F.pad(image, [0, 0, 0, 0], "reflect"); F.maxout(image, 1)
    paddle.fft.fftshift(x, []); paddle.fft.fftn(x, axes=[]); nn.utils.parameters_to_vector([x])
    paddle.vision.transforms.crop(image[0], 0, 0, 1, 1); paddle.vision.transforms.pad(image[0], 0)
"""

# Each changes the parameter `w` of `layer`, or might.
CHANGES = """
    layer.to("cpu"); layer.to(dtype="float32"); layer.to(dtype="float64"); layer.astype("float64")
    layer.to("cpu", "float32"); layer.eval(); layer.set_state_dict({"weight": new})
    w.set_value(new)
    w.copy_(new, True); paddle.assign(new, w); w.scale_(2.0); w.zero_(); w.fill_(1.0); w.uniform_()
    w.__setitem__(0, 1.0); setattr(w, "data", new); setattr(w, "data", new.astype("float64"))
    w.reshape_([2, 2]); w.unsqueeze_(0).squeeze_(0); w.flatten_().reshape_([2, 2]); w.detach_()
    w.clear_gradient(); (setattr(w, "stop_gradient", True), setattr(w, "stop_gradient", False))
    nn.initializer.Constant(1.0)(w); nn.utils.vector_to_parameters(new.flatten(), [w])
    paddle.optimizer.SGD(0.1, [w]).step(); paddle.optimizer.Adam(0.1, parameters=[w]).step()
    paddle.amp.decorate(layer, level="O2"); paddle.jit.to_static(layer)
"""


def listed(text):
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


# Calls whose results differ, with the words that explain it in docs/compatibility.md.
UNLIKE = {
    call: words
    for words, calls in {
        "return a view, where Paddle returns": (
            "paddle.t(x); x.t(); x.T; x.reshape(x.shape); x.view(x.dtype)"
        ),
        "`expand` and `einsum` always copy": (
            'x.expand(x.shape); x.broadcast_to(x.shape); paddle.einsum("ij->ij", x);'
            'paddle.einsum("ij", x)'
        ),
        "gradient of `unique`, `//` and of the value of `full`": (
            "paddle.unique(x); x.unique(); x // 1; paddle.full(x.shape, x, name)"
        ),
        "gradient of `unique_consecutive` and `diag_embed`": (
            "paddle.unique_consecutive(x); x.unique_consecutive(); paddle.diag_embed(x);"
            "x.diag_embed()"
        ),
        "a single column of `vander`": "paddle.vander(x); x.vander()",
        "a tensor for the `n` of `rfftfreq`": "paddle.fft.rfftfreq(x)",
        "keeps the old values after `Layer.to` has cast or moved": (
            'layer.to(dtype="float64"); layer.astype("float64");'
            'setattr(w, "data", new.astype("float64"))'
        ),
    }.items()
    for call in listed(calls)
}


def spans(tensors):
    """The addresses that each of these contiguous tensors covers."""
    starts = [x.data_ptr() if x.size else 0 for x in tensors]
    return [
        range(at, at + x.size * x.element_size()) for at, x in zip(starts, tensors, strict=True)
    ]


def relation(result, inputs, memory):
    """Says what a result is to the inputs, whose `spans` were `memory` before the call."""
    if not isinstance(result, umiak.Tensor) or not result.size:
        return "no memory"
    for position, (x, span) in enumerate(zip(inputs, memory, strict=True)):
        if result is x:
            return f"input {position} itself"
        if not result.is_sparse() and result.data_ptr() in span:  # Those have no address.
            return f"a view of input {position}"
    return "a copy"


def observe_call(source):
    """The results of an expression in `x`, for each dtype and shape that the library accepts."""
    seen = {}
    for name in DTYPES:
        for shape in SHAPES:
            x = umiak.to_tensor(np.ones(shape, name))
            x.stop_gradient = name != "float32"
            memory, scope = spans([x]), {"x": x, "name": name, "image": x.reshape([1, 1, 1, -1])}
            try:  # What is refused is for the op table to compare.
                results = leaves(eval(source, NAMES | scope))
            except Exception:
                continue
            for i, result in enumerate(r for r in results if isinstance(r, umiak.Tensor)):
                seen[f"memory of result {i} for {name}{shape}"] = relation(result, [x], memory)
                if result.is_floating_point():
                    seen[f"gradient flag of result {i} for {name}{shape}"] = result.stop_gradient
    return seen


def observe_change(source):
    """What is left of a parameter's name, gradient, hook, graph and aliases after a statement."""
    layer, calls = umiak.nn.Linear(2, 2, bias_attr=False), []
    w = layer.weight
    w.register_hook(lambda gradient: calls.append(gradient.dtype))
    w.mark, name, alias, state = "mine", w.name, w.detach(), layer.state_dict()
    w.sum().backward()
    earlier = (w + 1).sum()
    with umiak.no_grad():
        eval(source, NAMES | {"layer": layer, "w": w, "new": umiak.ones([2, 2])})
    seen = {
        "identity": layer.weight is w and state["weight"] is w,
        "attributes": (w.name == name, w.mark, w.stop_gradient, w.is_leaf, w.persistable),
        "alias": alias.data_ptr() == w.data_ptr(),
        "gradient": None if w.grad is None else w.grad.numpy(),
    }
    if not w.stop_gradient:
        earlier.backward()
        seen["gradient through an earlier graph"] = w.grad.numpy()
        w.clear_gradient(False)
        (w * 1).sum().backward()
        seen["hook calls"] = len(calls)
    return seen


def alias_jobs(paths):
    """Yields a label, notes and a function for each case. `paths` name the functions to call."""
    alone = [f"paddle.{path}(x)" for path in sorted(paths) if callable(resolve(umiak, path))]
    methods = [f"x.{name}()" for name in dir(umiak.Tensor) if name[0] != "_" and name[-1] != "_"]
    for source in (*alone, *methods, *listed(IDLE_CALLS)):
        notes = {"unlike": UNLIKE.get(source), "only_common": True}
        yield source, notes, functools.partial(observe_call, source)
    for source in listed(CHANGES):
        yield source, {"unlike": UNLIKE.get(source)}, functools.partial(observe_change, source)
