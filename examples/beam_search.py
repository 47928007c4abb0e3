"""Trains a small recurrent network to reverse strings of digits, then decodes with beam search.

This is an ordinary Paddle program:

    umiak run examples/beam_search.py
"""

import argparse
import time
from itertools import pairwise

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.fluid import core
from paddle.fluid.op import Operator

START, END, PAD = 10, 11, 12  # after the ten digits
TOKENS = 13
NO_LABEL = -100
MAX_LENGTH = 6
HIDDEN = 128
BATCH = 96
RATE = 4e-3
TEST_STRINGS = 500

Digits = list[int]


class Recurrence(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.embed = paddle.nn.Embedding(TOKENS, HIDDEN)
        self.carry = paddle.nn.Linear(HIDDEN, HIDDEN)

    def forward(self, state: paddle.Tensor, tokens: paddle.Tensor) -> paddle.Tensor:
        return paddle.tanh(self.embed(tokens) + self.carry(state))


class Reverser(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Recurrence(), Recurrence()
        self.head = paddle.nn.Linear(HIDDEN, TOKENS)

    def encode(self, strings: list[Digits]) -> paddle.Tensor:
        """Returns the state after each string."""
        padded = paddle.to_tensor([[PAD] * (MAX_LENGTH - len(s)) + s for s in strings])
        state = paddle.zeros([len(strings), HIDDEN])
        for position in range(MAX_LENGTH):
            state = self.encoder(state, padded[:, position])
        return state

    def forward(self, strings: list[Digits]) -> paddle.Tensor:
        """Returns the loss of spelling each string backwards, given the right tokens so far."""
        spelled = [[START, *s[::-1], END] + [NO_LABEL] * (MAX_LENGTH - len(s)) for s in strings]
        tokens = paddle.to_tensor(spelled)
        inputs = tokens.clip(min=0)
        states = [self.encode(strings)]
        for position in range(MAX_LENGTH + 1):
            states.append(self.decoder(states[-1], inputs[:, position]))
        logits = self.head(paddle.stack(states[1:], axis=1))
        return F.cross_entropy(logits, tokens[:, 1:], ignore_index=NO_LABEL)


def draw_strings(rng: np.random.Generator, count: int) -> list[Digits]:
    digits = rng.integers(0, 10, (count, MAX_LENGTH)).tolist()
    lengths = rng.integers(1, MAX_LENGTH + 1, count)
    return [row[:length] for row, length in zip(digits, lengths, strict=True)]


def train(model: Reverser, rng: np.random.Generator, steps: int) -> None:
    clip = paddle.nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.Adam(RATE, parameters=model.parameters(), grad_clip=clip)
    for step in range(1, steps + 1):
        optimizer.set_lr(RATE * (1 - (step - 1) / steps))
        loss = model(draw_strings(rng, BATCH))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % 100 == 0:
            print(f"step {step:4}  loss {float(loss):.4f}")


@paddle.no_grad()
def decode(model: Reverser, strings: list[Digits], beam_size: int) -> list[Digits]:
    """Returns the likeliest answer to each string."""
    scope, place = core.Scope(), core.CPUPlace()
    names = ["ids", "scores", "next_ids", "next_scores", "parents", "answers", "answer_scores"]
    ids, scores, next_ids, next_scores, parents, answers, _ = (
        scope.var(name).get_tensor() for name in names
    )
    id_steps = scope.var("id_steps").get_lod_tensor_array()
    score_steps = scope.var("score_steps").get_lod_tensor_array()
    extend = Operator(
        "beam_search",
        pre_ids="ids",
        pre_scores="scores",
        ids="next_ids",
        scores="next_scores",
        selected_ids="ids",
        selected_scores="scores",
        parent_idx="parents",
        beam_size=beam_size,
        end_id=END,
        is_accumulated=False,
    )

    # Each source starts with one prefix, which holds the start token.
    ids.set(np.full((len(strings), 1), START, "int64"), place)
    scores.set(np.zeros((len(strings), 1), "float32"), place)
    ids.set_lod([list(range(len(strings) + 1))] * 2)
    state = model.encode(strings)
    for _ in range(MAX_LENGTH + 1):
        state = model.decoder(state, paddle.to_tensor(np.array(ids)[:, 0]))
        next_ids.set(np.tile(np.arange(TOKENS), (len(state), 1)), place)
        next_scores.set(F.softmax(model.head(state)).numpy(), place)
        next_ids.set_lod(ids.lod())
        next_scores.set_lod(ids.lod())
        extend.run(scope, place)
        if ids.shape()[0] == 0:
            break
        id_steps.append(ids)
        score_steps.append(scores)
        state = paddle.gather(state, paddle.to_tensor(np.array(parents)))

    Operator(
        "beam_search_decode",
        Ids="id_steps",
        Scores="score_steps",
        SentenceIds="answers",
        SentenceScores="answer_scores",
        beam_size=beam_size,
        end_id=END,
    ).run(scope, place)
    sources, starts = answers.lod()
    tokens = np.array(answers).tolist()
    sentences = [tokens[start:stop] for start, stop in pairwise(starts)]
    return [[token for token in sentences[best] if token != END] for best in sources[:-1]]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=positive, default=500, help="training steps")
    parser.add_argument("--beam-size", type=positive, default=4)
    arguments = parser.parse_args()

    paddle.seed(0)
    rng = np.random.default_rng(0)
    model = Reverser()
    start = time.perf_counter()
    train(model, rng, arguments.steps)
    print(f"trained in {time.perf_counter() - start:.1f} s")

    strings = draw_strings(rng, TEST_STRINGS)
    pairs = list(zip(strings, decode(model, strings, arguments.beam_size), strict=True))
    for string, answer in pairs[:5]:
        print(*string, " -> ", *answer, sep="")
    right = sum(answer == string[::-1] for string, answer in pairs)
    print(f"accuracy {right / len(pairs):.1%} on {len(pairs)} random strings")


if __name__ == "__main__":
    main()
