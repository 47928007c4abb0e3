"""Loops, branches and tensor arrays, and the recurrent networks and decoders made of them."""

from functools import partial

import numpy as np

from tests.fluid import fluid_table
from tests.fluid.fluid_table import given, ids, real
from umiak import fluid

L = fluid.layers
RAGGED = [[2, 4, 1, 4]]
takes = partial(fluid_table.takes, names=False, eager=False)


def count(value):
    return L.fill_constant([1], "int64", value)


@takes(real(2, 3))
def while_with_arrays(x):
    step, end = count(0), count(3)
    states = L.array_write(x, step)
    going = L.less_than(step, end)
    with L.While(going).block():
        state = L.fc(L.array_read(states, step), 3, act="tanh")
        L.increment(step)
        L.array_write(state, step, states)
        L.less_than(step, end, cond=going)
    return L.array_read(states, end), L.array_length(states)


@takes(real(2, 3), real(2, 3), gradients=False, shapes=False)
def arrays_joined(x, y):
    items = L.create_array("float32")
    L.array_write(x, count(0), items)
    L.array_write(y, count(1), items)
    return L.tensor_array_to_tensor(items, 1), L.tensor_array_to_tensor(items, 0, use_stack=True)[0]


@takes(steps=4)
def switch():
    step, chosen = L.autoincreased_step_counter(), L.create_global_var([1], 0, "float32", True)
    with L.Switch() as branches:
        for bound in (2, 4):
            with branches.case(L.less_than(step, count(bound))):
                L.assign(L.fill_constant([1], "float32", bound), chosen)
        with branches.default():
            L.assign(chosen * 10, chosen)
    return chosen


@takes(real(2, 3), given([1], batched=False), eager=True)
def branches(x, one):
    no, yes = L.less_than(one, count(1)), L.equal(one, count(1))
    return [
        L.cond(no, lambda: L.exp(x), lambda: L.tanh(x)),
        L.case([(no, lambda: x * 2), (yes, lambda: L.sin(x))], lambda: x * 3),
        L.switch_case(one, {0: lambda: x * 2, 3: lambda: L.cos(x)}),
    ]


@takes(real(2, 3), gradients=False, eager=True)
def while_loop(x):
    return L.while_loop(lambda i, y: i < 3, lambda i, y: [i + 1, L.sin(y)], [count(0), x * 1])


@takes(real(4, 2, 3, batched=False), real(2, 5, batched=False))
def static_rnn(x, first):
    rnn = L.StaticRNN()
    with rnn.step():
        word, state = rnn.step_input(x), rnn.memory(init=first)
        other = rnn.memory(shape=[-1, 5], batch_ref=word, init_value=0.5)
        hidden = L.fc([word, state, other], 5, act="tanh")
        rnn.update_memory(state, hidden)
        rnn.update_memory(other, state * 2)
        rnn.output(hidden, other * 1)
    return rnn()


@takes(real(3, lod=RAGGED), real(4, 5))
def dynamic_rnn(x, first):
    rnn = L.DynamicRNN()
    with rnn.block():
        word, state = rnn.step_input(x), rnn.memory(init=first, need_reorder=True)
        other = rnn.memory(shape=[5], value=0.5)
        hidden = L.fc([word, state, other], 5, act="tanh")
        rnn.update_memory(state, hidden)
        rnn.update_memory(other, state * 2)
        rnn.output(hidden)
    return rnn()


@takes(real(3, lod=RAGGED), real(3, lod=[[3, 1, 2, 2]]))
def dynamic_rnn_with_attention(x, source):
    rnn = L.DynamicRNN()
    with rnn.block():
        word, words = rnn.step_input(x), rnn.static_input(source)
        scores = L.fc(L.concat([words, L.sequence_expand(word, words)], 1), 1)
        weighed = L.elementwise_mul(words, L.reshape(L.sequence_softmax(scores), [-1]), 0)
        rnn.output(L.sequence_pool(weighed, "sum"))
    return rnn()


@takes(real(3, lod=[[1, 3], [2, 1, 3, 2]]), gradients=False)
def dynamic_rnn_over_sequences(x):
    rnn = L.DynamicRNN()
    with rnn.block():
        sentence = rnn.step_input(x)
        rnn.output(L.sequence_pool(sentence, "sum"), L.tanh(sentence))
    return rnn()


PADDED, LENGTHS = real(3, 4, 2), given([4, 1, 3])


@takes(PADDED, LENGTHS)
def rnn_of_a_gru(x, lengths):
    return L.rnn(L.GRUCell(3), x, sequence_length=lengths, is_reverse=True)


@takes(PADDED)
def rnn_of_an_lstm(x):
    return L.rnn(L.LSTMCell(3, forget_bias=0.5), x)


@takes(PADDED, LENGTHS)
def basic_lstm(x, lengths):
    return fluid.contrib.layers.basic_lstm(x, None, None, 3, 2, lengths, bidirectional=True)


@takes(real(4, 3, 2, batched=False), real(1, 3, 5, batched=False), real(1, 3, 5, batched=False))
def basic_lstm_from_a_state(x, hidden, cell):
    return fluid.contrib.layers.basic_lstm(x, hidden, cell, 5, batch_first=False)


def decoder():
    return L.BeamSearchDecoder(
        L.GRUCell(4),
        start_token=0,
        end_token=5,
        beam_size=3,
        embedding_fn=lambda words: fluid.embedding(words, [6, 4], param_attr="words") * 4,
        output_fn=lambda x: L.fc(x, 6, num_flatten_dims=2) * 4,
    )


@takes(real(3, 4), gradients=False)
def dynamic_decode(state):
    words, last, lengths = L.dynamic_decode(decoder(), state, 6, return_length=True)
    return words, last.log_probs, last.finished, lengths


@takes(real(3, 4), gradients=False, mended=lambda state: decode_by_time(state, is_test=False))
def dynamic_decode_in_testing(state):
    return decode_by_time(state, is_test=True)


def decode_by_time(state, is_test):
    words, last = L.dynamic_decode(decoder(), state, 3, output_time_major=True, is_test=is_test)
    return words, last.log_probs


FIRST = [[1, 1], [1, 1]]


@takes(
    given([[0], [2]], lod=FIRST),
    given(np.zeros((2, 1)), "float32", FIRST),
    real(2, 4),
    gradients=False,
    shapes=False,
)
def beam_search_in_a_loop(first, zero, context):
    step, end = count(0), count(5)
    words, scores, states = (L.array_write(x, step) for x in (first, zero, context))
    going = L.less_than(step, end)
    with L.While(going).block():
        word, score, state = (L.array_read(array, step) for array in (words, scores, states))
        state = L.fc([L.sequence_expand(state, score), L.embedding(word, [6, 4])], 4, act="tanh")
        chances, offers = L.topk(L.softmax(L.fc(L.lod_reset(state, score), 6) * 3), 3)
        totals = L.elementwise_add(L.log(chances), L.reshape(score, [-1]), 0)
        chosen = L.beam_search(word, score, offers, totals, 3, 1)
        L.increment(step)
        L.array_write(chosen[0], step, words)
        L.array_write(chosen[1], step, scores)
        L.array_write(state, step, states)
        L.logical_and(L.less_than(step, end), L.logical_not(L.is_empty(chosen[0])), out=going)
    return L.beam_search_decode(words, scores, 3, 1)


@takes(real(2, 3), ids(3, 2), exports=False)
def py_func(x, _):
    out = (
        fluid.default_main_program()
        .current_block()
        .create_var(name="y", dtype="float32", shape=[-1, 3])
    )
    return L.py_func(
        lambda x: np.tanh(x),
        L.scale(x),
        out,
        lambda x, y, dy: np.array(dy) * (1 - np.square(np.array(y))),
    )
