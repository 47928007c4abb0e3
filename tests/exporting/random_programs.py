"""Random functions with control flow, of one input of shape [None, 6], as source."""

import importlib.util
import random

HEAD = """
import types
import umiak as paddle

def helper(v, k):
    if v.sum() > k:
        return v - 1
    return v * 0.5

def program(x):
    a, b, i, j, n = x[0], x[-1] * 0.5, 0, 1, len(x)
    rows, state, table = [a], types.SimpleNamespace(v=b), {"k": 2}
"""
RESULT = "a + b, paddle.stack(rows) + state.v, x * (i + 8 * j + table['k'])"


class Author:
    """Values stay small and take few distinct values, so that rounding decides no branch."""

    def __init__(self, seed):
        self.random, self.loops = random.Random(seed), 0

    def pick(self, *templates):
        parts = {"V": self.vector, "N": self.number, "C": self.condition}
        return "".join(parts[c]() if c in parts else c for c in self.random.choice(templates))

    def vector(self):
        plain = ["a", "b", "a", "b", "state.v", "rows[-1]", "rows[0]"] * 2
        return self.pick(
            *plain, "x[N % n]", "(V - V).clip(-9, 9)", "helper(V, N)", "(V if C else V)", "(V + N)"
        )

    def number(self):
        plain = ["i", "j", "n", "1", "2", "table['k']", "len(rows)"] * 2
        return self.pick(*plain, "((N + N) % 5)", "min(N, N)", "(N or N)", "int(V[0])")

    def condition(self):
        plain = ["V[1] > 0", "V.sum() < N", "N > N", "N == 2", "N % 2", "0 < N < 3"] * 2
        return self.pick(*plain, "(C and C)", "(C or C)", "(not C)", "N in (1, 3)")

    def statement(self, depth, in_loop):
        kind = self.random.random()
        if depth == 0 or kind < 0.5:
            simple = ["a = V", "b = V", "a, b = b, V", "i = N", "j += N % 3", "state.v = V"]
            return [self.pick(*simple, "rows.append(V)", "table['k'] = N")]
        if kind < 0.78:
            lines = [f"if {self.condition()}:", *self.block(depth - 1, in_loop, may_jump=True)]
            for word in self.random.choice([[], ["else"], ["elif", "else"]]):
                lines.append("else:" if word == "else" else f"elif {self.condition()}:")
                lines += self.block(depth - 1, in_loop, may_jump=True)
            return lines
        self.loops += 1
        turn = f"turn{self.loops}"
        head = self.random.choice(
            [
                [f"for i in range({self.number()} % 4):"],
                ["for j, b in enumerate(x):"],
                ["for i in range(3):"],
                ["for a in (b, x[0]):"],
                [f"{turn} = 0", f"while {turn} < 3 and {self.condition()}:", f"    {turn} += 1"],
            ]
        )
        orelse = ["else:", *self.block(depth - 1, in_loop)] if self.random.random() < 0.2 else []
        return [*head, *self.block(depth - 1, in_loop=True), *orelse]

    def block(self, depth, in_loop, may_jump=False):
        count = self.random.randint(1, 2)
        lines = [line for _ in range(count) for line in self.statement(depth, in_loop)]
        if may_jump and self.random.random() < 0.35:
            jumps = [f"return {RESULT}", *["break", "continue"] * 2 * in_loop]
            lines.append(self.random.choice(jumps))
        return ["    " + line for line in lines]


def source(seed, depth=3):
    author = Author(seed)
    lines = [*author.block(depth, False), *author.block(depth, False), f"    return {RESULT}"]
    return HEAD + "\n".join(lines) + "\n"


def program(seed, folder):
    """Returns the function, from a file in that folder."""
    path = folder / f"program_{seed}.py"
    path.write_text(source(seed))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.program
