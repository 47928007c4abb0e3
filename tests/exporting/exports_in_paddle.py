"""Real Paddle's half of compare_exports.py: runs what umiak exported, and exports the models."""

import json
import multiprocessing
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import inference, static

from tests.exporting import export_models
from tests.exporting.export_models import MODELS, SIZES, arrays_of, differences, outputs_of

PATIENCE = 15  # seconds


def as_layer(prefix):
    layer = paddle.jit.load(prefix)
    return lambda arrays: outputs_of(layer, arrays)


def as_program(prefix):
    paddle.enable_static()
    executor = static.Executor(paddle.CPUPlace())
    program, feeds, fetches = static.load_inference_model(prefix, executor)

    def run(arrays):
        # Some of Paddle's kernels give their results a LoD, which `return_numpy` refuses.
        feed = dict(zip(feeds, arrays, strict=True))
        return [np.array(x) for x in executor.run(program, feed, fetches, return_numpy=False)]

    return run


def as_predictor(prefix):
    (program,) = (x for x in (f"{prefix}.json", f"{prefix}.pdmodel") if Path(x).exists())
    config = inference.Config(program, f"{prefix}.pdiparams")
    config.disable_glog_info()
    # With oneDNN, Paddle 3.3.1 also gets its own export of DeepFM wrong, and cannot interpolate.
    (getattr(config, "disable_onednn", None) or config.disable_mkldnn)()
    predictor = inference.create_predictor(config)

    def run(arrays):
        for name, array in zip(predictor.get_input_names(), arrays, strict=True):
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        return [predictor.get_output_handle(x).copy_to_cpu() for x in predictor.get_output_names()]

    return run


def load(way, prefix, names):
    run, findings = way(prefix), []
    for number, sizes in enumerate(SIZES):
        expected = list(np.load(f"{prefix}-{number}.npz").values())
        if way is as_predictor and any(map(np.iscomplexobj, expected)):
            break  # It cannot hand out complex numbers.
        findings += differences(run(arrays_of(names, sizes)), expected)
    return findings


def save(label, prefix):
    model, names = export_models.make(label), MODELS[label][1]
    for number, sizes in enumerate(SIZES):
        np.savez(f"{prefix}-{number}.npz", *outputs_of(model, arrays_of(names, sizes)))
    paddle.jit.save(model, prefix, export_models.specs_of(names))
    return []


def apart(work, *arguments):
    """Returns the findings of `work`, from a process of its own, since Paddle may abort or hang."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def attempt():
        try:
            sender.send(work(*arguments))
        except Exception as error:
            sender.send([" ".join(str(error).split())[-400:]])

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    return receiver.recv() if receiver.poll() else [f"Paddle dies with status {child.exitcode}"]


def main(folder):
    report = {}
    for label, (number, names) in json.loads((folder / "cases.json").read_text()).items():
        report[label] = [
            f"in Paddle {way.__name__}: {finding}"
            for way in (as_layer, as_program, as_predictor)
            for finding in apart(load, way, str(folder / "umiak" / number), names)
        ]
        # Paddle 3.3 cannot export most of them in the older form.
        if label in MODELS and (folder / "umiak" / f"{number}.json").exists():
            report[label] += apart(save, label, str(folder / "paddle" / number))
    (folder / "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
