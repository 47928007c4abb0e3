"""The loose forms in which people write arguments, tried on each argument of each op and layer."""

import functools
import inspect
from numbers import Real

import numpy as np

import umiak
from tests.layers.layer_table import Use, all_layers, draw_weights
from tests.ops.table import FLOATS, Args, Case, Given, X, all_rows, leaves
from tests.parity.signatures import resolve


def is_integer(value):
    return isinstance(value, int) and not isinstance(value, bool)


def forms_of(value):
    """Returns, by name, functions that each make the same value in another form."""
    if isinstance(value, bool):
        forms = {"integer": int, "float": float, "NumPy bool": np.bool_}
        return forms if value else forms | {"None": lambda _: None}
    if isinstance(value, Real):
        kind = "int64" if is_integer(value) else "float32"
        forms = {
            f"NumPy {kind}": np.dtype(kind).type,
            "array": lambda x: np.array(x, kind),
            "tensor": lambda x: umiak.to_tensor(x, kind),
            "tensor of rank 1": lambda x: umiak.to_tensor([x], kind),
            "text": str,
        }
        if is_integer(value):
            return forms | {"float": float, "float tensor": lambda x: umiak.to_tensor(float(x))}
        return forms | ({"integer": int} if float(value).is_integer() else {})
    if isinstance(value, list | tuple) and value and all(map(is_integer, value)):
        return {
            "tuple": tuple,
            "list": list,
            "array": np.array,
            "tensor": umiak.to_tensor,
            "NumPy integers": lambda x: [np.int32(n) for n in x],
            "floats": lambda x: [float(n) for n in x],
            "tensors": lambda x: [umiak.to_tensor([n], "int32") for n in x],
        }
    if isinstance(value, list | tuple) and value:
        return {"tuple": tuple, "list": list}
    if isinstance(value, umiak.Tensor):
        return {"array": np.array}
    if isinstance(value, str):
        if value in (*FLOATS, "int32", "int64"):
            return {"NumPy dtype": np.dtype, "NumPy type": lambda x: np.dtype(x).type}
        return {"upper case": str.upper, "lower case": str.lower}
    return {}


def is_same(got, wanted):
    return len(got) == len(wanted) and all(
        (a.shape, a.dtype) == (b.shape, b.dtype) and np.allclose(a, b, 1e-4, 1e-5, equal_nan=True)
        for a, b in zip(got, wanted, strict=True)
    )


def outcomes(function, signature, args, kwargs, slot):
    """Says for each form of one argument, given by position or keyword, what became of the call."""

    def results(form):
        args_, kwargs_ = list(args), dict(kwargs)
        (args_ if isinstance(slot, int) else kwargs_)[slot] = form(value)
        umiak.seed(0)
        return [np.array(result) for result in leaves(function(*args_, **kwargs_))]

    if isinstance(slot, int):
        value = args[slot]
    else:
        value = kwargs[slot] if slot in kwargs else signature.parameters[slot].default
    wanted, seen = results(lambda x: x), {}
    for name, form in forms_of(value).items():
        try:
            seen[name] = "same" if is_same(results(form), wanted) else "gives another result"
        except Exception as error:
            seen[name] = f"{type(error).__name__}: {' '.join(str(error).split())[:150]}"
    return seen


def kind_of(value):
    return "tensor" if isinstance(value, X | Given | np.ndarray) else type(value).__name__


def slots_of(signature, samples):
    """Yields each argument with the first sample that gives it a value of each kind."""
    tried = set()
    names = list(signature.parameters) if signature else []
    for sample in samples:
        slots = {**dict(enumerate(sample.args)), **sample.kwargs}
        for name in names[len(sample.args) :]:
            if isinstance(default := signature.parameters[name].default, Real):
                slots.setdefault(name, default)
        for slot, value in slots.items():
            if value is not None and (key := (slot, kind_of(value))) not in tried:
                tried.add(key)
                yield f"{slot} ({kind_of(value)})", sample, slot


def signature_of(function):
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def on_op(row, signature, sample, slot):
    case = Case(row, sample, "float32" if "float32" in row.dtypes else row.dtypes[-1])
    tensors = iter(case.arrays)
    args, kwargs = case.arguments(lambda _: umiak.to_tensor(next(tensors)), case.dtype)
    return outcomes(row.function, signature, args, kwargs, slot)


def on_layer(row, signature, use, slot):
    def build_and_call(*args, **kwargs):
        loose = Use(Args(*args, **kwargs), use.sample, training=use.training)
        layer = row.build(loose, "float32")
        draw_weights(layer)
        case = row.case(loose, layer, "float32")
        return case.function(*map(umiak.to_tensor, case.arrays))

    return outcomes(build_and_call, signature, use.build.args, use.build.kwargs, slot)


def loose_jobs():
    """Yields a label and a function for each argument."""
    for row in all_rows():
        function = resolve(umiak, row.path)
        signature = None if row.call else signature_of(function)
        samples = [case.sample for case in row.cases(row.dtypes[-1]) if not case.unlike]
        for label, sample, slot in slots_of(signature, samples):
            yield f"{row.name}, {label}", functools.partial(on_op, row, signature, sample, slot)
    for row in all_layers():
        kind = resolve(umiak, row.path)
        uses = {
            use.build: use for use in row.uses if isinstance(use.build, Args) and not use.unlike
        }
        signature = signature_of(kind)
        for label, build, slot in slots_of(signature, uses):
            run = functools.partial(on_layer, row, signature, uses[build], slot)
            yield f"{row.name}, {label}", run
