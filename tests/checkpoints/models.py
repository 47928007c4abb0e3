"""Small training runs with fixed weights: `models.py LIBRARY save|load FOLDER`.

The command writes or reads checkpoints, and prints their contents and the losses that follow. It
made the folders in `saved`.
"""

import importlib
import json
import sys

import numpy as np

X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)


def linear(paddle):
    weight = paddle.nn.initializer.Assign(X[:2].T.copy())
    return paddle.nn.Linear(3, 2, weight_attr=paddle.ParamAttr(initializer=weight))


class Eager:
    def __init__(self, paddle):
        self.paddle, self.layer = paddle, linear(paddle)
        self.schedule = paddle.optimizer.lr.StepDecay(0.1, 2, 0.5)
        self.adam = paddle.optimizer.Adam(self.schedule, parameters=self.layer.parameters())

    def step(self):
        loss = ((self.layer(self.paddle.to_tensor(X)) - 1) ** 2).mean()
        loss.backward()
        self.adam.step()
        self.adam.clear_grad()
        self.schedule.step()
        return float(loss)

    def save(self, folder):
        self.paddle.save(self.layer.state_dict(), f"{folder}/eager.pdparams")
        self.paddle.save(self.adam.state_dict(), f"{folder}/eager.pdopt")

    def load(self, folder):
        self.layer.set_state_dict(self.paddle.load(f"{folder}/eager.pdparams"))
        self.adam.set_state_dict(self.paddle.load(f"{folder}/eager.pdopt"))


class Static:
    def __init__(self, paddle):
        self.static = static = paddle.static
        self.program, startup, self.scope = static.Program(), static.Program(), static.Scope()
        paddle.enable_static()
        with static.program_guard(self.program, startup), paddle.utils.unique_name.guard():
            self.loss = ((linear(paddle)(static.data("x", [None, 3])) - 1) ** 2).mean()
            paddle.optimizer.Adam(0.1).minimize(self.loss)
        self.executor = static.Executor()
        with static.scope_guard(self.scope):
            self.executor.run(startup)

    def step(self):
        with self.static.scope_guard(self.scope):
            return float(self.executor.run(self.program, {"x": X}, [self.loss])[0])

    def save(self, folder):
        with self.static.scope_guard(self.scope):
            self.static.save(self.program, f"{folder}/static")

    def load(self, folder):
        with self.static.scope_guard(self.scope):
            self.static.load(self.program, f"{folder}/static")


def nested(paddle):
    half = paddle.to_tensor([1.5, -2.0]).astype("bfloat16")
    return {"epoch": 3, "best": np.float32(0.5), "tensors": [half, (paddle.to_tensor(7), "text")]}


def describe(part):
    """Nested contents as plain data."""
    if isinstance(part, dict):
        return {key: describe(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [describe(item) for item in part]
    if hasattr(part, "stop_gradient"):
        return f"{part.dtype}{list(part.shape)} {part.astype('float32').tolist()}"
    return repr(part)


def main(library, action, folder):
    paddle, contents, losses = importlib.import_module(library), {}, {}
    for protocol in (2, 4):
        path = f"{folder}/nested{protocol}.pdparams"
        if action == "save":
            paddle.save(nested(paddle), path, protocol)
        contents[protocol] = describe(nested(paddle) if action == "save" else paddle.load(path))
    for kind in (Eager, Static):
        run = kind(paddle)
        for _ in range(3 if action == "save" else 0):
            run.step()
        getattr(run, action)(folder)
        losses[kind.__name__] = [run.step() for _ in range(4)]
    print(json.dumps({"contents": contents, "losses": losses}))


if __name__ == "__main__":
    main(*sys.argv[1:])
