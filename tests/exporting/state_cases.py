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


def written_in_a_branch(self, x):
    if x.sum() > 0:
        self.state.add_(x[0])
        self.table[0] = self.table[0] + x[0]
    else:
        paddle.assign(self.other * 2, self.other)
    return self.state + self.table + self.other


def written_or_reset(self, x):
    if x.sum() < 0:
        self.state = paddle.zeros([2])
    self.state.add_(x[0])
    return self.state * 1


def ring_buffer(self, x):
    for row in x:
        self.table[self.position % 3] = row
        self.position += 1
    return self.table * 1


def position_as_an_int(self, x):
    n = int(self.position) % 3
    self.table[n : n + 1] = x[:1]
    self.position += 1
    return self.table * 1


def read_as_numbers(self, x):
    y = x * self.position.item() + self.state.numpy()[0] + self.state.tolist()[1]
    for _ in range(self.position):
        y = y + float(self.position)
    self.position, self.state = self.position + 1, self.state + x[0]
    return y


def written_only_in_later_calls(self, x):
    if int(self.position) > 1:
        self.other.add_(x[0])
    self.position += 1
    return self.other * 1


def written_without_history(self, x):
    self.state.detach().add_(x[0])
    self.other.data.scale_(0.5).add_(x[0])
    self.table.data[1] += x[0]
    return self.state + self.other + self.table


def beside_a_count_of_calls(self, x):
    self.calls += 1
    self.state = self.state + x[0]
    return self.state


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
        written_in_a_branch,
        written_or_reset,
        ring_buffer,
        position_as_an_int,
        read_as_numbers,
        written_only_in_later_calls,
        written_without_history,
        beside_a_count_of_calls,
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
        self.calls = 0

    def forward(self, x):
        return self.step(self, x[:, :2])


CALLS = [[[1.0, 2.0]], [[-3.0, 1.0], [0.5, 0.25]], [[2.0, 2.0]], [[4.0, -1.0]], [[1.0, 0.0]]]
