"""Layers whose results depend on earlier calls."""

import umiak as paddle
from umiak import nn


def counter(self, x):
    self.state += 1
    return x * self.state


def running_mean(self, x):
    self.state = self.state * 0.5 + x.mean(0)
    return x - self.state


def in_place(self, x):
    before = self.state + x
    self.state.add_(x.sum(0))
    return before


def assigned(self, x):
    paddle.assign(self.state * 2, self.state)
    return x + self.state


def cache(self, x):
    self.table[self.position] = x[0]
    self.position = (self.position + 1) % 3
    return self.table


def delay(self, x):
    out = self.other.reshape([1, 2])
    self.other, self.state = self.state, x[0]
    return out


def in_a_branch(self, x):
    if x.sum() > 0:
        self.state = self.state + x[0]
    return self.state * 1


def in_a_loop(self, x):
    for row in x:
        self.state = self.state * 0.5 + row
    return self.state


def in_a_list(self, x):
    self.listed = [self.listed[1] + x[0], self.listed[0] * 2]
    return self.listed[0]


STEPS = {
    step.__name__: step
    for step in (
        counter,
        running_mean,
        in_place,
        assigned,
        cache,
        delay,
        in_a_branch,
        in_a_loop,
        in_a_list,
    )
}


class Stateful(nn.Layer):
    def __init__(self, step):
        super().__init__()
        self.step = step
        self.register_buffer("state", paddle.ones([2]))
        self.register_buffer("other", paddle.full([2], 5.0))
        self.register_buffer("table", paddle.zeros([3, 2]))
        self.register_buffer("position", paddle.zeros([], "int64"))
        self.listed = [paddle.ones([2]), paddle.zeros([2])]

    def forward(self, x):
        return self.step(self, x[:, :2])


CALLS = [[[1.0, 2.0]], [[-3.0, 1.0], [0.5, 0.25]], [[2.0, 2.0]], [[4.0, -1.0]], [[1.0, 0.0]]]
