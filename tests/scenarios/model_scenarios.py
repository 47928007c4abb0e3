import os
from functools import partial

import numpy as np

import umiak
from tests.layers.layer_table import draw_weights
from tests.scenarios.scenario_table import Scenario

nn, callbacks = umiak.nn, umiak.callbacks
X, Y = np.float32([[1, 2], [0, -1]]), np.int64([[1], [0]])


class Points(umiak.io.Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, i):
        return np.float32([i / 10, 1 - i / 5]), np.int64([i % 3])


class Diary(callbacks.Callback):
    """Notes the events that end something, with the figures that they bring."""

    def __init__(self):
        self.events = []

    def on_train_begin(self, logs=None):
        self.events.append(dict(self.params))

    def on_train_batch_end(self, step, logs=None):
        self.events.append([step, logs["batch_size"], logs["loss"]])

    def on_epoch_end(self, epoch, logs=None):
        self.events.append([f"epoch {epoch}", [logs[name] for name in self.params["metrics"]]])

    def on_eval_begin(self, logs=None):
        self.events.append(logs["steps"])

    def on_eval_end(self, logs=None):
        self.events.append([logs["loss"], self.model._optimizer.get_lr()])


def prepared(rate=0.1, metrics=True, **specs):
    network = nn.Linear(2, 3)
    draw_weights(network)
    model = umiak.Model(network, **specs)
    optimizer = umiak.optimizer.Momentum(rate, parameters=network.parameters())
    accuracy = umiak.metric.Accuracy((1, 2)) if metrics else None
    model.prepare(optimizer, nn.CrossEntropyLoss(), accuracy)
    return model


def fit(*listeners, rate=0.1, **settings):
    model, diary = prepared(rate), Diary()
    settings = {"batch_size": 4, "epochs": 2, "save_dir": "."} | settings
    model.fit(Points(), Points(), callbacks=[*listeners, diary], **settings)
    return diary.events, sorted(os.listdir()), model.network.weight


def batches():
    model, bare = prepared(), prepared(metrics=False)
    results = [model.train_batch([X], [Y], update=False), model.train_batch([X], [Y])]
    results += [model.eval_batch([X], [Y]), model.predict_batch([X])]
    results += [bare.train_batch([X], [Y]), bare.eval_batch([X], [Y])]
    bare.prepare(metrics=umiak.metric.Accuracy())
    return results, bare.evaluate(Points()), bare.eval_batch([X], [Y])


def datasets():
    spec = umiak.static.InputSpec
    model = prepared(inputs=spec([None, 2], name="x"), labels=spec([None, 1], "int64", "y"))
    loader = umiak.io.DataLoader(Points(), batch_size=3)
    measures = model.evaluate(Points(), 4, num_iters=2), model.evaluate(loader)
    return measures, model.predict(Points(), 6), model.predict(loader, stack_outputs=True)


def resume(**settings):
    with umiak.utils.unique_name.guard():
        first = prepared()
        first.train_batch([X], [Y])
    first.save("run/last")
    second = prepared()
    second.load("run/last.pdparams", **settings)
    return [second.train_batch([X], [Y]) for _ in range(2)]


def decay():
    return umiak.optimizer.lr.ExponentialDecay(0.5, 0.8)


def watched(name, *arguments, **settings):
    listener = getattr(callbacks, name)(*arguments)
    return fit(listener, **{"batch_size": 10, "epochs": 7, "save_freq": 9} | settings)


def rates(*arguments):
    events = watched("ReduceLROnPlateau", *arguments)[0]
    return [evaluation[1] for evaluation in events[4::4]]


def after_a_batch():
    model = prepared()
    model.eval_batch([X], [Y])
    return model.evaluate(Points())


EARLY_STOPS = [
    (),
    ("loss", "min", 2, 0, 0.02),
    ("acc_top1", "auto", 3, 1, 0, 0.9),
    ("loss", "max", 2, 1, 0, None, False),
]

SCENARIOS = [
    Scenario("Model:fit", fit),
    Scenario("Model:fit in order", lambda: fit(shuffle=False, drop_last=True, num_workers=1)),
    Scenario(
        "Model:fit rarely", lambda: fit(epochs=3, eval_freq=2, save_freq=2, batch_size=[5, 3])
    ),
    Scenario("Model:fit accumulating", lambda: fit(accumulate_grad_batches=2)),
    Scenario("Model:fit scheduled", lambda: fit(rate=decay())),
    *(Scenario(f"Model:fit {n} steps", partial(fit, num_iters=n)) for n in (2, 3)),
    Scenario("Model:fit 7 steps", lambda: fit(num_iters=7), unlike="`Model.fit(num_iters=)`"),
    Scenario("Model:after a batch", after_a_batch, unlike="metrics of `Model.evaluate`"),
    Scenario("Model:batches", batches),
    Scenario("Model:datasets", datasets),
    Scenario("Model:resume", resume),
    Scenario("Model:resume weights", lambda: resume(reset_optimizer=True)),
    Scenario(
        "callbacks.LRScheduler", lambda: fit(callbacks.LRScheduler(False, True), rate=decay())
    ),
    Scenario("callbacks.ModelCheckpoint", lambda: fit(callbacks.ModelCheckpoint(2, "elsewhere"))),
    *(
        Scenario(f"callbacks.EarlyStopping:{number}", partial(watched, "EarlyStopping", *arguments))
        for number, arguments in enumerate(EARLY_STOPS)
    ),
    Scenario(
        "callbacks.ReduceLROnPlateau:loss", lambda: rates("loss", 0.5, 1, 0, "max", 0.01, 2, 0.03)
    ),
    Scenario(
        "callbacks.ReduceLROnPlateau:accuracy", lambda: rates("acc_top2", 0.5, 2, 1, "auto", 0.9)
    ),
    Scenario(
        "callbacks.ReduceLROnPlateau:weights",
        lambda: watched("ReduceLROnPlateau", "loss", 0.5, 1, 0, "max"),
        unlike="`callbacks.ReduceLROnPlateau`",
    ),
]
