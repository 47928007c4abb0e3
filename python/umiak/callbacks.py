"""What `Model.fit`, `evaluate` and `predict` call as they go. See docs/model.md."""

import math
import os
import time
import warnings
from typing import Any, TypeAlias

import numpy as np

from umiak._runtime.arguments import require_count
from umiak.distributed import get_rank
from umiak.optimizer import lr
from umiak.utils import try_import

__all__ = [
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
    "VisualDL",
    "WandbCallback",
]

_Logs: TypeAlias = Any  # A dict of the latest loss and metrics, or at some beginnings None.

_BAR_WIDTH = 30


class Callback:
    """Does nothing at each event. A subclass overrides some, and reads `model` and `params`."""

    def __init__(self) -> None:
        self.model: Any = None
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        """Receives `batch_size`, `epochs`, `steps`, `verbose` and the names of the `metrics`."""
        self.params = params

    def set_model(self, model: Any) -> None:
        """Receives the Model."""
        self.model = model

    def on_train_begin(self, logs: _Logs = None) -> None:
        """Is called before training starts."""

    def on_train_end(self, logs: _Logs = None) -> None:
        """Is called after training, with the latest logs."""

    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None:
        """Is called before each epoch, which counts from 0."""

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        """Is called after each epoch, with its last batch's loss and its metrics."""

    def on_train_batch_begin(self, step: int, logs: _Logs = None) -> None:
        """Is called before each training batch."""

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        """Is called after each training batch, with its loss and the metrics so far."""

    def on_eval_begin(self, logs: _Logs = None) -> None:
        """Is called before an evaluation, with its `steps` and the names of its `metrics`."""

    def on_eval_end(self, logs: _Logs = None) -> None:
        """Is called after an evaluation, with its last batch's loss and its metrics."""

    def on_eval_batch_begin(self, step: int, logs: _Logs = None) -> None:
        """Is called before each batch of an evaluation."""

    def on_eval_batch_end(self, step: int, logs: _Logs = None) -> None:
        """Is called after each batch of an evaluation, with its loss and the metrics so far."""

    def on_predict_begin(self, logs: _Logs = None) -> None:
        """Is called before a prediction, with its `steps`."""

    def on_predict_end(self, logs: _Logs = None) -> None:
        """Is called after a prediction."""

    def on_predict_batch_begin(self, step: int, logs: _Logs = None) -> None:
        """Is called before each batch of a prediction."""

    def on_predict_batch_end(self, step: int, logs: _Logs = None) -> None:
        """Is called after each batch of a prediction."""


class ProgBarLogger(Callback):
    """Reports every `log_freq` steps: with `verbose` 1 on one bar, with 2 in lines, with 0 not."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        require_count("ProgBarLogger", "log_freq", log_freq, error=ValueError)
        self.log_freq, self.verbose = log_freq, verbose

    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_eval_begin(self, logs: _Logs = None) -> None:
        self._begin("Eval begin...", logs["steps"])

    def on_predict_begin(self, logs: _Logs = None) -> None:
        self._begin("Predict begin...", logs["steps"])

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        self._done = step + 1
        self._samples += logs["batch_size"]
        if self._done % self.log_freq == 0:
            self._show(logs)

    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        self._end(logs)

    def on_eval_end(self, logs: _Logs = None) -> None:
        self._end(logs)
        self._print(f"Eval samples: {self._samples}")

    def on_predict_end(self, logs: _Logs = None) -> None:
        self._end(logs)
        self._print(f"Predict samples: {self._samples}")

    def _begin(self, title: str, steps: int | None) -> None:
        self._print(title)
        self._steps, self._started = steps, time.monotonic()
        self._done = self._samples = self._width = 0

    def _end(self, logs: _Logs) -> None:
        if self._done % self.log_freq:
            self._show(logs)
        if self.verbose == 1 and self._done:
            self._print("")

    def _show(self, logs: _Logs) -> None:
        position = f"step {self._done}"
        if self._steps:
            position = f"step {self._done:{len(str(self._steps))}}/{self._steps}"
            if self.verbose == 1:
                filled = _BAR_WIDTH * self._done // self._steps
                position += f" [{'=' * filled:.<{_BAR_WIDTH}}]"
        values = [f"{key}: {_figures(logs[key])}" for key in self.params["metrics"] if key in logs]
        pace = _duration((time.monotonic() - self._started) / self._done)
        line = " - ".join([position, *values, f"{pace}/step"])
        if self.verbose == 1:
            self._width = max(self._width, len(line))
            self._print(f"\r{line:{self._width}}", end="")
        else:
            self._print(line)

    def _print(self, text: str, end: str = "\n") -> None:
        if self.verbose:
            print(text, end=end, flush=True)


def _figures(values: Any) -> str:
    return " ".join(
        f"{value:{'.4e' if 0 < abs(value) <= 1e-3 else '.4f'}}"
        if isinstance(value, np.number)
        else str(value)
        for value in np.ravel(values)
    )


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


class ModelCheckpoint(Callback):
    """Saves the model in `save_dir`: under every `save_freq`th epoch's number, and as `final`."""

    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        super().__init__()
        require_count("ModelCheckpoint", "save_freq", save_freq, error=ValueError)
        self.save_freq, self.save_dir = save_freq, save_dir

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: _Logs = None) -> None:
        self._save("final")

    def _save(self, name: str) -> None:
        if self.save_dir:
            path = os.path.abspath(os.path.join(self.save_dir, name))
            self.model.save(path)
            print(f"Saved a checkpoint at {path}")


class LRScheduler(Callback):
    """Steps the optimizer's schedule, if it has one, after each batch or else each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("LRScheduler: by_step and by_epoch exclude each other")
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        if self.by_step:
            self._step()

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        if self.by_epoch:
            self._step()

    def _step(self) -> None:
        if isinstance(schedule := self.model._optimizer._learning_rate, lr.LRScheduler):
            schedule.step()


class _Watcher(Callback):
    """Follows one figure of the evaluations. In mode "auto", only accuracies should rise."""

    def __init__(self, monitor: str, mode: str, min_delta: float) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"{type(self).__name__}: mode must be auto, min or max, got {mode!r}")
        self.monitor, self.mode, self.min_delta = monitor, mode, min_delta
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _read(self, logs: _Logs) -> float | None:
        if self.monitor in (logs or ()):
            return float(np.ravel(logs[self.monitor])[0])
        warnings.warn(f"{type(self).__name__}: no {self.monitor!r} was measured", stacklevel=2)
        return None

    def _beats(self, value: float, best: float) -> bool:
        return self._sign * value - self.min_delta > self._sign * best


class EarlyStopping(_Watcher):
    """Ends training after `patience` evaluations in a row without improvement.

    With `save_best_model`, each improvement is saved as `best_model` in the `save_dir` of `fit`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, abs(min_delta))
        self.patience, self.verbose, self.baseline = patience, verbose, baseline
        self.save_best_model = save_best_model
        self.save_dir: str | None = None
        self.on_train_begin()

    def on_train_begin(self, logs: _Logs = None) -> None:
        self.wait_epoch = self.stopped_epoch = 0
        self.best_value = self._worst if self.baseline is None else self.baseline

    def on_eval_end(self, logs: _Logs = None) -> None:
        if (value := self._read(logs)) is None:
            return
        self.wait_epoch += 1
        self.stopped_epoch += 1
        if self._beats(value, self.best_value):
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Stopping early; the best {self.monitor} was {self.best_value}")


class ReduceLROnPlateau(_Watcher):
    """Multiplies the rate by `factor` after `patience` evaluations in a row without improvement."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, min_delta)
        if factor >= 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be below 1, got {factor}")
        self.factor, self.patience, self.verbose = factor, patience, verbose
        self.cooldown, self.min_lr = cooldown, min_lr
        self.on_train_begin()

    def on_train_begin(self, logs: _Logs = None) -> None:
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def on_eval_end(self, logs: _Logs = None) -> None:
        optimizer = self.model._optimizer
        if isinstance(optimizer._learning_rate, lr.LRScheduler):
            warnings.warn("ReduceLROnPlateau: a schedule governs the rate", stacklevel=2)
            return
        if (value := self._read(logs)) is None:
            return
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._beats(value, self.best):
            self.best, self.wait = value, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and optimizer.get_lr() > self.min_lr:
                optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
                self.cooldown_counter, self.wait = self.cooldown, 0
                if self.verbose:
                    print(f"No better {self.monitor}; the rate is now {optimizer.get_lr()}")


class _Dashboard(Callback):
    """Has the first rank send the figures of each training batch and evaluation somewhere."""

    def __init__(self) -> None:
        super().__init__()
        self.epoch = self.train_step = 0
        self._eval_metrics: list[str] = []

    def _send(self, mode: str, figures: dict[str, float], step: int) -> None:
        raise NotImplementedError

    def _report(self, mode: str, names: list[str], logs: _Logs, step: int) -> None:
        if get_rank() == 0:
            self._send(
                mode, {f"{mode}/{x}": float(np.ravel(logs[x])[0]) for x in names if x in logs}, step
            )

    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        self.train_step += 1
        self._report("train", self.params["metrics"], logs, self.train_step)

    def on_eval_begin(self, logs: _Logs = None) -> None:
        self._eval_metrics = logs["metrics"]

    def on_eval_end(self, logs: _Logs = None) -> None:
        self._report("eval", self._eval_metrics, logs, self.epoch)


class VisualDL(_Dashboard):
    """Writes the loss and the metrics to `log_dir`, by the package `visualdl`."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None
        self._is_fitting = False

    def _send(self, mode: str, figures: dict[str, float], step: int) -> None:
        self.writer = self.writer or try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in figures.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)
        if not self._is_fitting:
            self.on_train_end()

    def on_train_begin(self, logs: _Logs = None) -> None:
        self._is_fitting = True

    def on_train_end(self, logs: _Logs = None) -> None:
        if self.writer is not None:
            self.writer.close()
        self.writer, self._is_fitting = None, False


class WandbCallback(_Dashboard):
    """Sends the loss and the metrics to Weights & Biases. The arguments go to `wandb.init`."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = try_import("wandb")
        whose = {"project": project, "entity": entity, "name": name}
        self.wandb_args = {**whose, "dir": dir, "mode": mode, "job_type": job_type, **kwargs}
        self._run: Any = None

    @property
    def run(self) -> Any:
        """The first rank's run: the one under way, or else a new one."""
        if self._run is None and get_rank() == 0:
            self._run = self.wandb.run or self.wandb.init(**self.wandb_args)
            for figures, axis in ("train/*", "train/step"), ("eval/*", "epoch"):
                self._run.define_metric(axis)
                self._run.define_metric(figures, step_metric=axis)
        return self._run

    def _send(self, mode: str, figures: dict[str, float], step: int) -> None:
        self.run.log({"train/step" if mode == "train" else "epoch": step, **figures})

    def on_train_end(self, logs: _Logs = None) -> None:
        if self._run is not None:
            self._run.finish()
        self._run = None
