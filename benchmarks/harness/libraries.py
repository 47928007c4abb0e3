"""The libraries under comparison: their environments and their processes."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
COMPILED = "torch.compile"
MODULES = {
    "umiak": "umiak",
    "Paddle": "paddle",
    "PyTorch": "torch",
    COMPILED: "torch",
    "JAX": "jax",
    "NumPy": "numpy",
}
REQUIREMENTS = {
    "paddle": ["paddlepaddle==3.3.1", "setuptools"],
    "serving": [
        *("paddlepaddle==3.3.1", "setuptools"),
        *("paddle2onnx==1.3.1", "onnxruntime==1.32.0", "openvino==2026.5.1"),
    ],
    "fbgemm": ["fbgemm-gpu-cpu==1.9.0", "torch==2.14.0", "numpy==2.4.6"],
    "chart": ["matplotlib"],
    "peers": ["torch==2.16.0", "jax==0.10.2", "numpy==2.4.6"],
}
THREADS = len(os.sched_getaffinity(0))
TOLERANCE = 1e-3  # of a result's norm

# Overrides would give some libraries another BLAS kernel than their users get. Paddle uses one
# thread unless it is told otherwise.
ENVIRONMENT = {
    **{k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")},
    "OMP_NUM_THREADS": str(THREADS),
    "JAX_PLATFORMS": "cpu",
    "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
}

FIRST_USE = """
import time
started = time.perf_counter()
import {module} as library
x = library.ones([4, 4])
float((x + x)[0, 0])
seconds = time.perf_counter() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, int(peak.split()[1]) * 1024)
"""


def provide_environment(name: str) -> str:
    """Returns the interpreter of a peers' environment, which is made on first use."""
    folder = ROOT / f".venv-{name}"
    python, ready = folder / "bin" / "python", folder / "ready"
    wanted = " ".join(REQUIREMENTS[name])
    if not ready.exists() or ready.read_text() != wanted:
        print(f"Installing {wanted} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS[name]], check=True)
        ready.write_text(wanted)
    return str(python)


@dataclass
class Library:
    name: str
    python: str
    device: str = "cpu"
    threads: int = THREADS
    pinned: bool = False  # whether each OpenMP thread keeps to one core
    marked: bool = False  # whether its steps go through to_static or torch.compile

    @property
    def environment(self) -> dict[str, str]:
        hidden = {} if self.device == "gpu" else {"CUDA_VISIBLE_DEVICES": ""}
        binding = {"OMP_PROC_BIND": "true"} if self.pinned else {}
        marks = {"BENCHMARK_MARKED": "1"} if self.marked else {}
        return {**ENVIRONMENT, "OMP_NUM_THREADS": str(self.threads), **hidden, **binding, **marks}

    def command(self, module: str, *arguments: str) -> list[str]:
        launcher = ["-m", "umiak", "run"] if self.name == "umiak" else []
        return [self.python, *launcher, "-m", f"benchmarks.{module}", *arguments]

    def output(self, command: list[str]) -> str:
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"{self.name} failed:\n{done.stderr}")
        return done.stdout

    def version(self) -> str:
        source = f"import {MODULES[self.name]} as library; print(library.__version__)"
        return self.output([self.python, "-c", source]).split()[-1]

    def first_use(self) -> tuple[float, float]:
        """Returns the seconds to import and run one op in a new process, and its peak bytes."""
        module = "jax.numpy" if self.name == "JAX" else MODULES[self.name]
        output = self.output([self.python, "-c", FIRST_USE.format(module=module)])
        seconds, size = map(float, output.split()[-2:])
        return seconds, size


class Worker:
    """A library's long-lived process. It is stopped between turns, so its threads cannot spin."""

    def __init__(self, library: Library, name: str | None = None) -> None:
        self.name = name or library.name
        self.peak_bytes = 0
        module = "paddle" if library.name == "umiak" else MODULES[library.name]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process: Any = subprocess.Popen(
            library.command("harness.worker", module, library.device),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=library.environment,
            text=True,
        )

    def send(self, line: str) -> None:
        self._process.send_signal(signal.SIGCONT)
        print(line, file=self._process.stdin, flush=True)

    def receive(self) -> Any:
        answer = self._process.stdout.readline()
        if not answer:
            self._log.seek(0)
            sys.exit(f"{self.name} ended with status {self._process.wait()}:\n{self._log.read()}")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def time_round(self) -> float:
        self.send("")
        seconds, self.peak_bytes = self.receive()
        return float(seconds)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()


def take_turns(workers: list[Worker], rounds: int) -> dict[str, float]:
    """Returns each one's median seconds for its workload, over rounds whose order rotates."""
    times: dict[str, list[float]] = {worker.name: [] for worker in workers}
    for turn in range(rounds):
        first = turn % len(workers)
        for worker in workers[first:] + workers[:first]:
            times[worker.name].append(worker.time_round())
    return {name: median(seconds) for name, seconds in times.items()}


def agree(
    digests: list[dict[str, Any]], references: list[dict[str, Any]], tolerance: float = TOLERANCE
) -> bool:
    return len(digests) == len(references) and all(
        digest["shape"] == reference["shape"]
        and abs(digest[key] - reference[key])
        <= reference.get("slack", tolerance * reference["norm"])
        for digest, reference in zip(digests, references, strict=True)
        for key in ("norm", "projection")
    )
