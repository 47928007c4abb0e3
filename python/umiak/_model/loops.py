"""Training, evaluation and prediction over whole datasets."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from umiak import jit
from umiak._core import dtype_name, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._model.measures import summary
from umiak._model.precision import Precision
from umiak._model.steps import EagerSteps, Mode, ProgramSteps
from umiak._pickles import serialization
from umiak._runtime.arguments import as_list, require_count
from umiak.callbacks import Callback, EarlyStopping, LRScheduler, ModelCheckpoint, ProgBarLogger
from umiak.distributed import fleet, get_rank, get_world_size
from umiak.distributed._data_parallel import DataParallel
from umiak.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from umiak.metric import Metric
from umiak.nn import Layer
from umiak.static import InputSpec

Callbacks: TypeAlias = Callback | Iterable[Callback] | None
Logs: TypeAlias = dict[str, Any]


class Model:
    """A network with what trains and measures it. See docs/model.md.

    `inputs` and `labels` are InputSpecs. They tell how a batch divides, and static mode needs them.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        if not isinstance(network, Layer):
            raise TypeError(f"Model: network must be a Layer, got {type(network).__name__}")
        self.network, self.stop_training = network, False
        self._inputs, self._labels = self._specs(inputs), self._specs(labels)
        self._is_static = not in_dynamic_mode()
        if self._is_static and not self._inputs:
            raise TypeError("Model: in static mode, inputs must be InputSpecs")
        self._last_inputs: list[Any] = []
        self._optimizer: Any = None
        self._loss: Callable[..., Any] | None = None
        self._metrics: list[Metric] = []
        self._prepared: EagerSteps | None = None

    def _specs(self, specs: Any) -> list[Any]:
        if isinstance(specs, Mapping):
            return [specs[name] for name in self._argument_names()]
        return as_list(specs)

    def _argument_names(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Iterable[Metric] | None = None,
        amp_configs: str | Mapping[str, Any] | None = None,
    ) -> None:
        """Sets the optimizer, `loss(*outputs, *labels)` and the metrics."""
        if loss is not None and not callable(loss):
            raise TypeError(f"Model.prepare: loss must be callable, got {type(loss).__name__}")
        for metric in as_list(metrics):
            if not isinstance(metric, Metric):
                raise AssertionError(f"Model.prepare: needs Metrics, got {type(metric).__name__}")
        precision = Precision.of(amp_configs)
        if precision.level != "O0" and self._is_static:
            raise NotImplementedError("Model.prepare: mixed precision needs eager mode")
        self._optimizer, self._loss, self._metrics = optimizer, loss, as_list(metrics)
        precision.prepare(self.network, optimizer)
        network = self.network
        if optimizer is not None and get_world_size() > 1:
            if self._is_static:
                optimizer = fleet.distributed_optimizer(optimizer)
            elif not isinstance(network, DataParallel):
                network = DataParallel(network)
        parts = network, optimizer, loss, self._metrics
        if self._is_static:
            self._prepared = ProgramSteps(*parts, precision, self._inputs, self._labels)
        else:
            self._prepared = EagerSteps(*parts, precision)

    @property
    def _steps(self) -> EagerSteps:
        if self._prepared is None:
            self.prepare()
        assert self._prepared is not None
        return self._prepared

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Returns the network's parameters."""
        return self.network.parameters(*args, **kwargs)

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """Calls `paddle.summary`, by default with the InputSpecs or the latest batch's shapes."""
        if input_size is None and not self._inputs and self._last_inputs:
            input_size = [shape for shape, _ in self._last_inputs]
            dtype = dtype or [kind for _, kind in self._last_inputs]
        return summary(self.network, input_size or self._inputs or None, dtype)

    # Batches

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Returns the losses, or if there are metrics, those and what each `update` returned.

        Without `update`, the gradients wait for those of the next batch.
        """
        if self._optimizer is None or self._loss is None:
            raise AssertionError("Model: to train, give prepare() an optimizer and a loss")
        losses, measures = self._batch("train", inputs, labels, update)
        return (losses, measures) if measures else losses

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Returns the losses and what each metric's `update` returned, or whichever there is."""
        losses, measures = self._batch("eval", inputs, labels)
        return (losses, measures) if losses and measures else losses or measures

    def predict_batch(self, inputs: Any) -> list[np.ndarray]:
        """Returns the network's outputs."""
        return self._batch("predict", inputs, None)[0]

    def _batch(
        self, mode: Mode, inputs: Any, labels: Any, update: bool = True
    ) -> tuple[list[Any], list[Any]]:
        inputs = as_list(inputs)
        self._last_inputs = [(tuple(x.shape), x.dtype) for x in inputs if hasattr(x, "shape")]
        values, measured = self._steps.run(mode, inputs, as_list(labels), update)
        return values, [m.update(*each) for m, each in zip(self._metrics, measured, strict=False)]

    # Datasets

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | list[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Trains for `epochs`, or for `num_iters` batches if that is given.

        The data are Datasets, or iterables of batches, to which the loader's settings do not apply.
        `batch_size` may be a pair, for training and for evaluation.
        """
        if train_data is None:
            raise AssertionError("Model.fit: needs train_data")
        require_count("Model.fit", "eval_freq", eval_freq)
        require_count("Model.fit", "accumulate_grad_batches", accumulate_grad_batches)
        sizes = as_list(batch_size)
        loader = _loader(train_data, sizes[0], num_workers, shuffle, drop_last, is_shared=True)
        eval_loader = _loader(eval_data, sizes[-1], num_workers)
        steps, left = _length(loader), num_iters
        if num_iters is not None:
            require_count("Model.fit", "num_iters", num_iters)
            if steps:
                epochs, steps = num_iters // steps + 1, min(steps, num_iters)

        listeners = _with_logger(callbacks, log_freq, verbose)
        for default in (ModelCheckpoint(save_freq, save_dir), LRScheduler()):
            if not any(isinstance(listener, type(default)) for listener in listeners):
                listeners.append(default)
        for listener in listeners:
            if isinstance(listener, EarlyStopping):
                listener.save_dir = save_dir
                if eval_loader is None:
                    warnings.warn("Model.fit: EarlyStopping needs eval_data", stacklevel=2)
        notify = self._announcer(listeners, verbose, self._measure_names(), epochs, steps)

        self.stop_training = False
        logs: Logs = {}
        notify("on_train_begin", None)
        for epoch in range(epochs):
            notify("on_epoch_begin", epoch, None)
            logs = self._pass("train", loader, notify, left, accumulate_grad_batches)
            notify("on_epoch_end", epoch, logs)
            if left is not None:
                left -= logs.get("step", -1) + 1
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, notify, None)
            if self.stop_training or left == 0:
                break
        notify("on_train_end", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> Logs:
        """Returns the metrics over up to `num_iters` batches, and the last batch's loss."""
        if num_iters is not None:
            require_count("Model.evaluate", "num_iters", num_iters)
        names = self._measure_names()
        notify = self._announcer(_with_logger(callbacks, log_freq, verbose), verbose, names)
        logs = self._evaluate(_loader(eval_data, batch_size, num_workers), notify, num_iters)
        if not logs:
            raise ValueError("Model.evaluate: eval_data has no batch")
        return {name: logs[name] for name in names}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """Returns for each output a tuple of its batches; with `stack_outputs`, their `vstack`."""
        loader = _loader(test_data, batch_size, num_workers)
        notify = self._announcer(_with_logger(callbacks, 1, verbose), verbose, [])
        notify("on_predict_begin", {"steps": _length(loader)})
        logs: Logs = {}
        batches = []
        for step, batch in enumerate(loader):
            notify("on_predict_batch_begin", step, logs)
            inputs, _ = self._divide(batch)
            batches.append(self.predict_batch(inputs))
            logs.update(step=step, batch_size=len(inputs[0]))
            notify("on_predict_batch_end", step, logs)
        notify("on_predict_end", logs)
        outputs = zip(*batches, strict=True)
        return [np.vstack(output) if stack_outputs else output for output in outputs]

    def _evaluate(self, loader: Any, notify: Callable[..., None], limit: int | None) -> Logs:
        steps = _length(loader)
        steps = min(steps, limit) if steps and limit else steps
        notify("on_eval_begin", {"steps": steps, "metrics": self._measure_names()})
        logs = self._pass("eval", loader, notify, limit)
        notify("on_eval_end", logs)
        return logs

    def _pass(
        self, mode: Mode, loader: Any, notify: Callable[..., None], limit: int | None, lap: int = 1
    ) -> Logs:
        """Trains or evaluates on up to `limit` batches. Training updates once in each `lap`."""
        logs: Logs = {}
        length = _length(loader)
        for metric in self._metrics:
            metric.reset()
        for step, batch in enumerate(islice(loader, limit)):
            notify(f"on_{mode}_batch_begin", step, logs)
            inputs, labels = self._divide(batch)
            if mode == "train":
                result = self.train_batch(
                    inputs, labels, (step + 1) % lap == 0 or step + 1 == length
                )
            else:
                result = self.eval_batch(inputs, labels)
            if self._loss is not None:
                losses = result[0] if self._metrics else result
                logs["loss"] = [float(np.mean(loss)) for loss in losses]
            for metric in self._metrics:
                logs.update(zip(as_list(metric.name()), as_list(metric.accumulate()), strict=True))
            logs.update(step=step, batch_size=len(inputs[0]))
            notify(f"on_{mode}_batch_end", step, logs)
        for metric in self._metrics:
            metric.reset()
        return logs

    def _divide(self, batch: Any) -> tuple[list[Any], list[Any]]:
        """Returns a batch's inputs and labels."""
        fields, arity = list(_fields(batch)), len(self._inputs or self._argument_names())
        if arity == 0:
            raise ValueError("Model: forward names no argument, so Model() needs inputs")
        return fields[:arity], fields[arity:]

    def _measure_names(self) -> list[str]:
        names = [name for metric in self._metrics for name in as_list(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _announcer(
        self,
        listeners: list[Callback],
        verbose: int,
        metrics: list[str],
        epochs: int | None = None,
        steps: int | None = None,
    ) -> Callable[..., None]:
        """Introduces the callbacks, and returns a function that tells them of an event."""
        params = {"batch_size": None, "epochs": epochs, "steps": steps, "verbose": verbose}
        for listener in listeners:
            listener.set_model(self)
            listener.set_params({**params, "metrics": metrics})

        def notify(event: str, *arguments: Any) -> None:
            for listener in listeners:
                getattr(listener, event)(*arguments)

        return notify

    # Checkpoints

    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Writes `path`.pdparams, and `path`.pdopt if the optimizer has state, as one change.

        Without `training`, it exports the network as `jit.save` does, for the model's inputs or
        else for those of the last batch. Of several ranks, only the first writes.
        """
        if any(hasattr(parameter, "_spread_over") for parameter in self.parameters()):
            raise NotImplementedError("Model.save: the network's parameters are spread over ranks")
        if get_rank() > 0:
            return
        prefix = serialization.file_name("Model.save", path)
        if not training:
            specs = self._inputs or [InputSpec(*seen) for seen in self._last_inputs]
            return jit.save(self.network, prefix, specs or None)
        state = self._steps.optimizer_state()
        serialization.save_states(
            prefix,
            serialization.writer("Model.save", self.network.state_dict()),
            serialization.writer("Model.save", state) if state else None,
        )

    def load(
        self,
        path: str | os.PathLike[str],
        skip_mismatch: bool = False,
        reset_optimizer: bool = False,
    ) -> None:
        """Restores what `save` wrote. With `skip_mismatch`, a weight that is amiss only warns."""
        prefix = serialization.file_name("Model.load", path).removesuffix(".pdparams")
        resumes = bool(self._optimizer) and not reset_optimizer
        saved, optimizer_state = serialization.load_states("Model.load", prefix, resumes)
        weights_file, weights = f"{prefix}.pdparams", {}
        tables = [
            (layer, {f"{path}.{name}".removeprefix("."): name for name in layer._SELF_LOADED})
            for path, layer in self.network._self_loading()
        ]
        growing = {key for _, names in tables for key in names}
        for key, target in self.network.state_dict().items():
            needs = f"{dtype_name(target.dtype).replace('bfloat16', 'uint16')}{list(target.shape)}"
            array = saved.get(key)
            got = (
                f"{array.dtype}{list(array.shape)}" if isinstance(array, np.ndarray) else "nothing"
            )
            problem = f"Model.load: {key} needs {needs}, and {weights_file} has {got}"
            if got == needs or (key in growing and array is not None):
                weights[key] = array
            elif skip_mismatch:
                warnings.warn(problem, stacklevel=2)
            else:
                raise ValueError(problem)
        # A table that grows gives its optimizer's state its shape, so it comes first.
        for layer, names in tables:
            given = {name: weights.pop(key) for key, name in names.items() if key in weights}
            if len(given) == len(names):
                layer._state_loader({k: ops.to_tensor(x, place="cpu") for k, x in given.items()})()
        self._steps.restore(weights, optimizer_state or {})


def _loader(
    data: Any,
    batch_size: int,
    workers: int,
    shuffle: bool = False,
    drop_last: bool = False,
    is_shared: bool = False,
) -> Any:
    """Ranks divide the samples only if they are shared, so that all measure on the same ones."""
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=workers)
    if isinstance(data, Dataset):
        replicas, rank = (None, None) if is_shared else (1, 0)
        sampler = DistributedBatchSampler(data, batch_size, replicas, rank, shuffle, drop_last)
        return DataLoader(data, batch_sampler=sampler, num_workers=workers)
    return data


def _length(loader: Any) -> int | None:
    try:
        return len(loader)
    except TypeError:
        return None


def _fields(batch: Any) -> Iterator[Any]:
    """Yields the leaves of a batch. Those of a dict come in the order of its sorted keys."""
    if isinstance(batch, Mapping):
        batch = [batch[key] for key in sorted(batch)]
    if isinstance(batch, list | tuple):
        for part in batch:
            yield from _fields(part)
    else:
        yield batch


def _with_logger(callbacks: Callbacks, log_freq: int, verbose: int) -> list[Callback]:
    listeners = as_list(callbacks)
    if verbose and not any(isinstance(listener, ProgBarLogger) for listener in listeners):
        listeners.insert(0, ProgBarLogger(log_freq, verbose))
    return listeners
