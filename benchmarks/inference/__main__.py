"""Exported models against Paddle with oneDNN and ONNX Runtime. It takes `FOLDER [PATTERN]`.

FOLDER has a folder for each of MODELS, with `inference.pdmodel` and `inference.pdiparams`.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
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


def load(library: str, folder: Path, onnx: str = "") -> Model:
    if library == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(onnx, options)
        return lambda x: session.run(None, {"x": x})[0]

    inference = __import__(f"{library}.inference").inference
    config = inference.Config(
        str(folder / "inference.pdmodel"), str(folder / "inference.pdiparams")
    )
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(THREADS)
    predictor = inference.create_predictor(config)

    def run(x: np.ndarray) -> np.ndarray:
        predictor.get_input_handle("x").copy_from_cpu(x)
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    return run


def serve(library: str, folder: Path, scratch: Path) -> None:
    """For each line of input, prints the median seconds of a round and the peak memory."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    model = load(library, folder, str(scratch / "model.onnx"))
    x = np.random.default_rng(0).uniform(-1, 1, MODELS[folder.name]).astype("float32")
    np.save(scratch / library, model(x))
    for _ in sys.stdin:
        times: list[float] = []
        while sum(times) < SECONDS or len(times) < 3:
            started = time.perf_counter()
            model(x)
            times.append(time.perf_counter() - started)
        print(json.dumps([median(times), peak_resident() / 2**20]), file=answers, flush=True)


def compare(folder: Path, pythons: dict[str, str], scratch: Path) -> list[list[float]]:
    """Returns each library's seconds and mebibytes. They take turns, and are stopped between."""
    converter = Path(pythons["paddle"]).with_name("paddle2onnx")
    files = "--model_filename", "inference.pdmodel", "--params_filename", "inference.pdiparams"
    command = [converter, "--model_dir", folder, *files, "--save_file", scratch / "model.onnx"]
    subprocess.run(command, check=True, capture_output=True)
    workers, rounds = [], []
    with open(scratch / "log", "w") as log:
        try:
            for library, python in pythons.items():
                command = [python, __file__, "--serve", library, folder, scratch]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                workers.append(subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes))
            for _ in range(ROUNDS + 1):
                rounds.append([take_turn(worker, scratch) for worker in workers])
        finally:
            for worker in workers:
                worker.kill()
    ours, *others = (np.load(scratch / f"{library}.npy") for library in pythons)
    for theirs in others:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-4)
    return [[median(t for t, _ in turns), turns[-1][1]] for turns in zip(*rounds[1:], strict=True)]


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


def main(root: Path, pattern: str = "") -> None:
    peers = provide_environment("serving")
    pythons = {"umiak": sys.executable, "paddle": peers, "onnxruntime": peers}
    rows, ratios = [], []
    for name in filter(re.compile(pattern).search, MODELS):
        with tempfile.TemporaryDirectory() as scratch:
            times, peaks = zip(*compare(root / name, pythons, Path(scratch)), strict=True)
        ratios.append([theirs / times[0] for theirs in times[1:]])
        cells = [name, "x".join(map(str, MODELS[name])), f"{times[0] * 1e3:.2f} ms"]
        rows.append([*cells, *map(rounded_down, ratios[-1]), ", ".join(f"{p:.0f}" for p in peaks)])
    if ratios:
        means = (rounded_down(geometric_mean(column)) for column in zip(*ratios, strict=True))
        head = ["model", "input", "umiak", "Paddle", "ONNX Runtime", "peak MiB of the three"]
        print(table(head, [*rows, ["geometric mean", "", "", *means, ""]]))
    if re.search(pattern, "soak"):
        soak(root)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", library, folder, scratch]:
            serve(library, Path(folder), Path(scratch))
        case [root, *pattern] if len(pattern) < 2:
            main(Path(root), *pattern)
        case _:
            sys.exit(__doc__)
