"""Exported models against their peers, and quantised. It takes `FOLDER [PATTERN]`.

FOLDER has a folder for any of MODELS, with `inference.pdmodel` and `inference.pdiparams`. PATTERN
chooses among `peers MODEL`, `int8 MODEL` and `soak`.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from benchmarks.harness.libraries import ENVIRONMENT, THREADS, provide_environment
from benchmarks.harness.memory import peak_resident, resident
from benchmarks.harness.report import rounded_down, table

# The batches are PaddleOCR's: a page for a detector, and six lines for the others.
MODELS = {
    "ocr_det_v3": [1, 3, 736, 960],
    "ocr_det_v4": [1, 3, 736, 960],
    "ocr_cls_v2_reexport": [6, 3, 48, 192],
    "ocr_rec_en_v2": [6, 3, 32, 320],
    "ocr_rec_v4": [6, 3, 48, 320],
}
ROUNDS, SECONDS, SOAK = 9, 0.4, 2000

Model = Callable[[np.ndarray], np.ndarray]
# A library, its interpreter, and the folder of its model.
Runner = tuple[str, str, Path]


def load(library: str, folder: Path) -> Model:
    files = str(folder / "inference.pdmodel"), str(folder / "inference.pdiparams")
    if library == "openvino":
        # Importing it would otherwise report its use.
        sys.modules["openvino_telemetry"] = None
        import openvino

        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        request = openvino.Core().compile_model(files[0], "CPU", settings).create_infer_request()
        return lambda x: request.infer([x], share_inputs=True)[0]

    if library == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        return lambda x: session.run(None, {"x": x})[0]

    inference = __import__(f"{library}.inference").inference
    config = inference.Config(*files)
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(THREADS)
    predictor = inference.create_predictor(config)

    def run(x: np.ndarray) -> np.ndarray:
        predictor.get_input_handle("x").copy_from_cpu(x)
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    return run


def serve(library: str, folder: Path, scratch: Path, number: str) -> None:
    """For each line of input, prints the median seconds of a round and the peak memory."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    model, x = load(library, folder), np.load(scratch / "x.npy")
    np.save(scratch / number, model(x))
    for _ in sys.stdin:
        times: list[float] = []
        while sum(times) < SECONDS or len(times) < 3:
            started = time.perf_counter()
            model(x)
            times.append(time.perf_counter() - started)
        print(json.dumps([median(times), peak_resident() / 2**20]), file=answers, flush=True)


def compare(runners: list[Runner], scratch: Path) -> tuple[list[float], list[float]]:
    """Returns each one's seconds and mebibytes. They take turns, and are stopped between."""
    workers, rounds = [], []
    with open(scratch / "log", "w") as log:
        try:
            for number, (library, python, folder) in enumerate(runners):
                command = [python, __file__, "--serve", library, folder, scratch, str(number)]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                workers.append(subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes))
            for _ in range(ROUNDS + 1):
                rounds.append([take_turn(worker, scratch) for worker in workers])
        finally:
            for worker in workers:
                worker.kill()
    times = [median(t for t, _ in turns) for turns in zip(*rounds[1:], strict=True)]
    return times, [peak for _, peak in rounds[-1]]


def take_turn(worker: subprocess.Popen, scratch: Path) -> list[float]:
    worker.send_signal(signal.SIGCONT)
    print(file=worker.stdin, flush=True)
    answer = worker.stdout.readline() or sys.exit((scratch / "log").read_text())
    worker.send_signal(signal.SIGSTOP)
    return json.loads(answer)


def soak(root: Path) -> None:
    """Prints resident memory along a run of inputs of ever new sizes."""
    rng = np.random.default_rng(0)
    detect, read = load("umiak", root / "ocr_det_v3"), load("umiak", root / "ocr_rec_en_v2")
    for count in range(1, SOAK + 1):
        detect(np.ones([1, 3, *(32 * rng.integers(1, 31, 2))], "float32"))
        read(np.ones([rng.integers(1, 7), 3, 32, rng.integers(32, 1500)], "float32"))
        if count % (SOAK // 8) == 0:
            print(f"after {count} pairs of inputs: {resident() / 2**20:.1f} MiB")


def against_peers(folder: Path, peers: str, scratch: Path) -> tuple[list[float], list[float]]:
    files = "--model_filename", "inference.pdmodel", "--params_filename", "inference.pdiparams"
    converter = Path(peers).with_name("paddle2onnx")
    command = [converter, "--model_dir", folder, *files, "--save_file", scratch / "model.onnx"]
    subprocess.run(command, check=True, capture_output=True)
    others = ("paddle", peers, folder), ("onnxruntime", peers, scratch), ("openvino", peers, folder)
    measured = compare([("umiak", sys.executable, folder), *others], scratch)
    ours, *theirs = (np.load(scratch / f"{number}.npy") for number in range(4))
    for result in theirs:
        np.testing.assert_allclose(ours, result, rtol=0, atol=2e-4)
    return measured


def against_floats(folder: Path, peers: str, scratch: Path) -> tuple[list[float], list[float]]:
    quantized, script = scratch / "int8", Path(__file__).with_name("quantize.py")
    command = [peers, script, folder, scratch / "x.npy", quantized, scratch / "paddle.npy"]
    subprocess.run(command, check=True, capture_output=True, env=ENVIRONMENT)
    measured = compare([("umiak", sys.executable, each) for each in (quantized, folder)], scratch)
    ours, floats, paddles = (np.load(scratch / f"{name}.npy") for name in ("0", "1", "paddle"))
    # A tie that rounds the other way moves what follows it, by up to about what quantising does.
    assert np.linalg.norm(ours - paddles) <= 2 * np.linalg.norm(floats - paddles) + 1e-4
    return measured


def report(measure: Callable, head: list[str], folders: Iterable[Path]) -> None:
    rows, ratios = [], []
    for folder in filter(Path.exists, folders):
        shape = MODELS[folder.name]
        with tempfile.TemporaryDirectory() as scratch:
            x = np.random.default_rng(0).uniform(-1, 1, shape).astype("float32")
            np.save(Path(scratch, "x.npy"), x)
            times, peaks = measure(folder, provide_environment("serving"), Path(scratch))
        ratios.append([theirs / times[0] for theirs in times[1:]])
        cells = [folder.name, "x".join(map(str, shape)), f"{times[0] * 1e3:.2f} ms"]
        rows.append([*cells, *map(rounded_down, ratios[-1]), ", ".join(f"{p:.0f}" for p in peaks)])
    if ratios:
        means = (rounded_down(geometric_mean(column)) for column in zip(*ratios, strict=True))
        rows.append(["geometric mean", "", "", *means, ""])
        print(table(["model", "input", *head, "peak MiB of each"], rows))


def main(root: Path, pattern: str = "") -> None:
    def chosen(part: str) -> Iterable[Path]:
        return (root / name for name in MODELS if re.search(pattern, f"{part} {name}"))

    report(against_peers, ["umiak", "Paddle", "ONNX Runtime", "OpenVINO"], chosen("peers"))
    report(against_floats, ["umiak, int8", "umiak, float32"], chosen("int8"))
    if re.search(pattern, "soak"):
        soak(root)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", library, folder, scratch, number]:
            serve(library, Path(folder), Path(scratch), number)
        case [root, *pattern] if len(pattern) < 2:
            main(Path(root), *pattern)
        case _:
            sys.exit(__doc__)
