"""Exports the cases with the real Paddle that runs this, and records what it computes for them.

Run it with `-m`. Each release, from 2.6 on, writes its own archive. With a pattern, only the cases
that match are made anew.
"""

import io
import multiprocessing
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import static

from tests.importing.model_table import IS_PIR, RELEASE, all_cases

CASES = all_cases()
ARCHIVE = Path(__file__).with_name(f"{RELEASE}.tar.xz")


def export(case, prefix):
    """Returns the layer, or the prefix of the model, that Paddle is to run."""
    paddle.seed(0)
    specs = [static.InputSpec(*spec, f"x{n}") for n, spec in enumerate(case.specs())]
    if case.exports:
        paddle.disable_static()
        runnable = case.build(prefix, specs)
        paddle.enable_static()
        return runnable or prefix
    if case.converts:
        paddle.disable_static()
        subject = case.build()
        if isinstance(subject, paddle.nn.Layer):
            subject.eval()
        paddle.jit.save(paddle.jit.to_static(subject, specs, full_graph=True), prefix)
        paddle.enable_static()
        return prefix
    paddle.enable_static()
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        inputs = [static.data(f"x{n}", *spec) for n, spec in enumerate(case.specs())]
        outputs = paddle.utils.flatten(case.build(*inputs))
        static.Executor().run(startup)
        static.save_inference_model(prefix, inputs, outputs, static.Executor(), program=main)
    return prefix


def without_call_stacks(path):
    """They name the files of the machine that exported it."""
    if IS_PIR:
        return path.read_bytes()
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for block in program.blocks:
        for op in block.ops:
            for attribute in op.attrs:
                if attribute.name == "op_callstack":
                    del attribute.strings[:]
    return program.SerializeToString()


def results_of(runnable, inputs):
    """Returns the inputs that it uses, and its outputs."""
    if callable(runnable):
        with paddle.base.dygraph.guard():
            return inputs, [y.numpy() for y in runnable(*map(paddle.to_tensor, inputs))]
    with static.scope_guard(static.Scope()):
        executor = static.Executor()
        program, feeds, fetches = static.load_inference_model(runnable, executor)
        used = [inputs[int(name[1:])] for name in feeds]
        copies = {name: array.copy() for name, array in zip(feeds, used, strict=True)}
        return used, executor.run(program, copies, fetches, return_numpy=False)


def record(label, folder):
    """Returns the contents of the case's files."""
    prefix = str(folder / label)
    with paddle.utils.unique_name.guard():
        runnable = export(CASES[label], prefix)
    arrays = {}
    for run, inputs in enumerate(CASES[label].runs(label)):
        used, outputs = results_of(runnable, inputs)
        for side, values in (("input", used), ("output", outputs)):
            arrays |= {f"{run} {side} {n}": np.array(value) for n, value in enumerate(values)}
    np.savez(buffer := io.BytesIO(), **arrays)
    program, parameters = (
        Path(prefix + suffix) for suffix in (".json" if IS_PIR else ".pdmodel", ".pdiparams")
    )
    files = {program.name: without_call_stacks(program), f"{label}.npz": buffer.getvalue()}
    return files | ({parameters.name: parameters.read_bytes()} if parameters.exists() else {})


def main(pattern=""):
    paddle.disable_signal_handler()
    labels = [label for label in CASES if re.search(pattern, label)]
    files, failures = {}, []
    if ARCHIVE.exists():
        with tarfile.open(ARCHIVE) as archive:
            kept = [m for m in archive if Path(m.name).stem in CASES.keys() - labels]
            files = {member.name: archive.extractfile(member).read() for member in kept}
    with tempfile.TemporaryDirectory() as folder:
        for label in labels:
            try:
                # A case that crashes Paddle takes only its own process along.
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    files |= pool.apply_async(record, (label, Path(folder))).get(60)
            except Exception as error:
                failures.append(f"{label}: {' '.join(repr(error).split())[-300:]}")
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in sorted(files, key=lambda name: (Path(name).suffix, name)):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    print(*failures, f"{len(labels)} cases, {len(failures)} that Paddle failed", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(*sys.argv[1:])
