"""Runs the tables on one library: `-m tests.parity.observe LIBRARY PATTERN OUTPUT PACKAGES`.

The tables import `umiak`. For real Paddle, that name is pointed at it. It borrows OpenCV from the
folder PACKAGES; installed beside Paddle, that would slow its import in the benchmarks.
"""

import contextlib
import functools
import importlib
import inspect
import os
import pickle
import re
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np

umiak = importlib.import_module(sys.argv[1])
for name in [name for name in sys.modules if name.partition(".")[0] == "paddle"]:
    sys.modules["umiak" + name.removeprefix("paddle")] = sys.modules[name]

from tests.layers.layer_table import all_layers, draw_weights  # noqa: E402
from tests.ops.table import Args, all_rows, leaves  # noqa: E402
from tests.parity.aliases import alias_jobs, relation, spans  # noqa: E402
from tests.parity.loose_forms import loose_jobs  # noqa: E402
from tests.parity.odd_calls import odd_jobs  # noqa: E402
from tests.parity.optimizer_table import OPTIMIZERS, train  # noqa: E402
from tests.parity.signatures import arguments_given, public_signatures  # noqa: E402
from tests.scenarios.scenario_table import all_scenarios  # noqa: E402

COMPARED = ("float32", "float64")
COMPLEX_OPS = ("real", "imag", "conj", "angle", "abs", "signal.stft")
SECONDS_PER_CASE = 20
# The initial weights of a layer are pooled until each has this many values.
POOLED_VALUES, MOST_LAYERS = 4000, 200


def call_and_differentiate(case, weights):
    """Returns the results and gradients by label. Either library may lack a gradient."""
    inputs = [umiak.to_tensor(array) for array in case.arrays]
    sources = {f"input {position}": inputs[position] for position in case.differentiated}
    for source in sources.values():
        source.stop_gradient = False
    memory = spans(inputs)
    results = leaves(case.function(*inputs))
    seen = {f"result {i}": np.array(result) for i, result in enumerate(results)}
    seen |= {f"memory of result {i}": relation(r, inputs, memory) for i, r in enumerate(results)}
    sources |= weights
    if case.row.order == 0 or not sources:
        return seen
    rng = np.random.default_rng(0)
    live = [r for r in results if isinstance(r, umiak.Tensor) and not r.stop_gradient]
    live = [r for r in live if r.is_floating_point() or r.is_complex()]
    seeds = [umiak.to_tensor(rng.uniform(-1, 1, r.shape)).astype(r.dtype) for r in live]
    with contextlib.suppress(Exception):
        umiak.autograd.backward(live, seeds)
        for label, source in sources.items():
            if source.grad is None or not source.grad.is_selected_rows():
                gradient = umiak.zeros_like(source) if source.grad is None else source.grad
                seen[f"gradient of {label}"] = gradient.numpy()
    return seen


def observe_layer(row, use, dtype):
    with umiak.utils.unique_name.guard():
        layer = row.build(use, dtype)
    state = layer.state_dict()
    names = {key: tensor.name for key, tensor in layer.named_parameters()}
    draw_weights(layer)
    weights = {key: p for key, p in layer.named_parameters() if not p.stop_gradient}
    seen = call_and_differentiate(row.case(use, layer, dtype), weights)
    seen |= {f"state {key}": tensor.numpy() for key, tensor in state.items()}
    return seen | {"keys": list(state), "names": names, "trained": list(weights)}


def observe_attributes(row, use):
    """Gives each `*_attr` a constant of its own, and returns where they ended up."""
    kind = functools.reduce(getattr, row.path.split("."), umiak)
    names = [name for name in inspect.signature(kind).parameters if name.endswith("_attr")]
    constant = umiak.nn.initializer.Constant
    attrs = {name: umiak.ParamAttr(initializer=constant(i + 7)) for i, name in enumerate(names)}
    attrs = {name: attr for name, attr in attrs.items() if name not in use.build.kwargs}
    state = row.build(use, "float32", **attrs).state_dict()
    return {"marks": {key: max(float(t.numpy().flat[0]), 6) for key, t in state.items()}}


def observe_initial_weights(row, use):
    pools = {}
    for _ in range(MOST_LAYERS):
        with umiak.utils.unique_name.guard():
            for key, tensor in row.build(use, "float32").state_dict().items():
                pools.setdefault(key, []).extend(tensor.numpy().round(5).flat)
        if all(len(pool) >= POOLED_VALUES for pool in pools.values()):
            break
    return {f"initial {key}": np.array(pool, "float64") for key, pool in pools.items()}


def jobs():
    """Yields each case's label, the path of what it tests, its notes and a function to run it."""
    for row in (row for row in all_rows() if row.in_paddle):
        dtypes = [dtype for dtype in COMPARED if dtype in row.dtypes]
        dtypes += ["complex64"] * ("complex64" in row.dtypes and row.op in COMPLEX_OPS)
        for dtype in dtypes or [max(row.dtypes, key=["int64", "complex64"].count)]:
            for number, case in enumerate(row.cases(dtype)):
                notes = {"unlike": case.unlike, "slack": row.slack}
                run = functools.partial(call_and_differentiate, case, {})
                yield f"{row.name} #{number} {dtype}", row.path, notes, run
    for row in all_layers():
        for number, use in enumerate(row.uses):
            label = f"{row.name} #{number}"
            notes = {"unlike": use.unlike, "slack": row.slack, "random": use.random}
            for dtype in row.dtypes:
                run = functools.partial(observe_layer, row, use, dtype)
                yield f"{label} {dtype}", row.path, notes, run
            if number == 0 and isinstance(use.build, Args):
                for run in (observe_attributes, observe_initial_weights):
                    kind = run.__name__.removeprefix("observe_")
                    yield f"{label} {kind}", row.path, {}, functools.partial(run, row, use)
    for row in OPTIMIZERS:
        for number, use in enumerate(row.uses):
            for dtype in COMPARED:
                run = functools.partial(train, row, use, dtype)
                yield f"{row.name} #{number} {dtype}", row.path, {"unlike": use.unlike}, run
    for scenario in all_scenarios():
        notes = {"unlike": scenario.unlike, "slack": scenario.slack}
        yield scenario.name, scenario.path, notes, scenario.observe
    for source, notes, run in alias_jobs({row.path for row in all_rows()}):
        yield f"aliases: {source}", "aliases", notes, run
    for source, run in odd_jobs():
        yield f"odd: {source}", "odd", {}, run
    for label, run in loose_jobs():
        yield f"loose: {label}", "loose", {}, run


def observe(path, run):
    try:
        with arguments_given(umiak, path) as given:
            return {"seen": run(), "given": given}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"}


def observe_apart(chosen):
    """Observes in child processes, and goes on past a case that ends one.

    A case that is marked as different gets no successor in its process, as it may damage the heap.
    """
    observations = []
    while len(observations) < len(chosen):
        with tempfile.TemporaryFile() as log:
            if (child := os.fork()) == 0:
                for _, path, notes, run in chosen[len(observations) :]:
                    signal.alarm(SECONDS_PER_CASE)
                    pickle.dump(observe(path, run), log)
                    log.flush()
                    if notes.get("unlike"):
                        break
                os._exit(0)
            _, status = os.waitpid(child, 0)
            log.seek(0)
            while log.peek(1):
                observations.append(pickle.load(log))
        if status != 0:
            observations.append({"error": "the process crashed or hung"})
    return observations


def main(pattern, output, packages):
    sys.path.append(packages)
    if umiak.__name__ == "paddle":
        umiak.disable_signal_handler()  # It hangs after some crashes.
    chosen = [job for job in jobs() if re.search(pattern, job[0])]
    cases = {
        label: {"path": path, **notes, **observation}
        for (label, path, notes, _), observation in zip(chosen, observe_apart(chosen), strict=True)
    }
    Path(output).write_bytes(pickle.dumps((cases, public_signatures(umiak))))


if __name__ == "__main__":
    main(*sys.argv[2:])
