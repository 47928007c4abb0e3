"""Whole models, written as users write them, for whichever library `paddle` is."""

import sys

import numpy as np

if "paddle" in sys.modules:
    import paddle
else:
    import umiak as paddle

nn, F = paddle.nn, paddle.nn.functional


class Tagger(nn.Layer):
    def __init__(self, kind):
        super().__init__()
        self.embedding = nn.Embedding(20, 8, padding_idx=0)
        self.rnn = kind(8, 6, num_layers=2, direction="bidirect", dropout=0.3)
        self.head = nn.Linear(12, 3)

    def forward(self, ids, lengths):
        outputs, last = self.rnn(self.embedding(ids), sequence_length=lengths)
        whole, _ = self.rnn(self.embedding(ids))
        return self.head(outputs), self.head(whole[:, -1]), last[0]


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 16)
        self.transformer = nn.Transformer(16, 4, 2, 2, 32)
        self.register_buffer("places", paddle.rand([1, 64, 16]), persistable=False)

    def forward(self, ids, targets):
        length = targets.shape[1]
        future = paddle.triu(paddle.full([length, length], -1e9), 1)
        padding = (ids == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        source = self.words(ids) + self.places[:, : ids.shape[1]]
        target = self.words(targets) + self.places[:, :length]
        out = self.transformer(source, target, padding, future, padding)
        return F.log_softmax(paddle.matmul(out, self.words.weight, transpose_y=True))


class Encoder(nn.Layer):
    """Like BERT, with its attention spelt out."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(20, 16), nn.Embedding(64, 16)
        self.first = self.create_parameter([1, 1, 16])
        self.qkv, self.out, self.norm = nn.Linear(16, 48), nn.Linear(16, 16), nn.LayerNorm(16)
        self.drop = nn.Dropout(0.2)

    def forward(self, ids):
        x = self.words(ids) + self.places(paddle.arange(paddle.shape(ids)[1]))
        x = paddle.concat([self.first.expand([x.shape[0], -1, -1]), x], axis=1)
        b, t, c = x.shape
        qkv = self.qkv(x).reshape([b, t, 3, 4, c // 4]).transpose([2, 0, 3, 1, 4])
        weights = F.softmax(qkv[0] @ qkv[1].transpose([0, 1, 3, 2]) * 0.5)
        mixed = (self.drop(weights) @ qkv[2]).transpose([0, 2, 1, 3]).reshape([b, t, c])
        x = self.norm(x + F.gelu(self.out(mixed)))
        return x, paddle.tanh(x[:, 0])


class DeepFM(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Embedding(20, 1, sparse=True)
        self.second = nn.Embedding(20, 4, sparse=True)
        self.dense = self.create_parameter([1, 3, 4])
        self.deep = nn.Sequential(nn.Linear(32, 16), nn.ReLU(), nn.Dropout(), nn.Linear(16, 1))

    def forward(self, fields, numbers):
        vectors = paddle.concat([self.second(fields), numbers.unsqueeze(2) * self.dense], 1)
        pairs = 0.5 * (vectors.sum(1).square() - vectors.square().sum(1)).sum(1, keepdim=True)
        deep = self.deep(vectors.reshape([vectors.shape[0], -1]))
        return F.sigmoid(self.first(fields).sum(1) + pairs + deep)


class Segmenter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.Hardswish())
        self.down = nn.Sequential(
            nn.MaxPool2D(2), nn.Pad2D(1, "reflect"), nn.Conv2D(8, 8, 3, groups=8), nn.PReLU(8)
        )
        self.up = nn.Conv2DTranspose(8, 4, 2, stride=2)
        self.head = nn.Conv2D(20, 5, 1)

    def forward(self, image):
        fine = self.stem(image)
        coarse = self.down(fine)
        context = F.interpolate(F.adaptive_avg_pool2d(coarse, 2), size=fine.shape[2:])
        raised = F.interpolate(self.up(coarse), size=fine.shape[2:], mode="bilinear")
        scores = self.head(paddle.concat([fine, raised, context], 1))
        return scores, scores.argmax(1)


class Router(nn.Layer):
    """Takes one of three paths, by its input's size and values."""

    def __init__(self):
        super().__init__()
        self.narrow, self.wide = nn.Linear(6, 3), nn.Sequential(nn.Linear(6, 8), nn.Linear(8, 3))

    def forward(self, m):
        assert m.shape[0] > 0
        if m.shape[0] == 1:
            return self.narrow(m)
        if m.shape[0] > 3 and m.abs().max() > 1:
            m = m / m.abs().max()
        return self.wide(m)


class Proposer(nn.Layer):
    """Like a detector's head, it keeps a different number of rows of each sample."""

    def __init__(self):
        super().__init__()
        self.score = nn.Linear(8, 1)

    def forward(self, s):
        kept, counts = [], []
        for i in range(s.shape[0]):
            scores = self.score(s[i])[:, 0]
            chosen = paddle.nonzero(scores >= scores.mean())[:, 0]
            kept.append(paddle.gather(s[i], chosen))
            counts.append(paddle.shape(chosen))
        return paddle.concat(kept), paddle.concat(counts)


class Decoder(nn.Layer):
    """Greedy, until each sequence has had the end token or there are 12."""

    def __init__(self):
        super().__init__()
        self.words, self.cell, self.head = nn.Embedding(20, 8), nn.GRUCell(8, 8), nn.Linear(8, 20)

    def forward(self, ids):
        tokens, state = ids[:, :1], self.words(ids).mean(1)
        finished, scores = paddle.zeros([ids.shape[0]], "bool"), []
        while tokens.shape[1] < 12:
            _, state = self.cell(self.words(tokens[:, -1]), state)
            logits = self.head(state)
            best = logits.argmax(-1)
            tokens = paddle.concat([tokens, best.unsqueeze(1)], 1)
            scores.append(logits.max(-1))
            finished = paddle.logical_or(finished, best % 5 == 0)
            if finished.all():
                break
        return tokens, paddle.stack(scores, 1)


class GCN(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 6), nn.Linear(6, 3)

    def forward(self, nodes, edges):
        graph, count = paddle.geometric, nodes.shape[0]
        sources, targets = edges[:, 0], edges[:, 1]
        degrees = graph.send_u_recv(paddle.ones_like(nodes[:, :1]), sources, targets)
        scales = degrees.clip(min=1).rsqrt()
        weights = graph.send_uv(scales, scales, sources, targets, "mul")
        hidden = graph.send_ue_recv(self.first(nodes), weights, sources, targets, "mul", "sum")
        hidden = self.second(F.relu(hidden))
        hidden = graph.send_u_recv(hidden, sources, targets, "mean", out_size=count)
        return hidden, graph.segment_max(hidden, paddle.arange(count) // 2)


class Detector(nn.Layer):
    """Proposes boxes as YOLO does, suppresses them, and classifies the regions that are left."""

    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.Conv2D(3, 4, 8, 8), nn.Conv2D(4, 16, 1)
        self.pool, self.classify = paddle.vision.ops.RoIAlign(2, 1 / 8), nn.Linear(16, 3)

    def forward(self, image):
        ops, features = paddle.vision.ops, self.stem(image).tanh()
        sizes = paddle.shape(image)[2:].astype("int32").tile([image.shape[0], 1])
        boxes, scores = ops.yolo_box(self.head(features), sizes, [8, 10, 16, 12], 3, 0.1, 8)
        found, _, counts = paddle._C_ops.multiclass_nms3(
            boxes, scores.transpose([0, 2, 1]), None, 0.2, 20, 5, 0.4, False, 1.0, -1
        )
        regions = self.pool(features, found[:, 2:], counts)
        kept = ops.nms(boxes[0], 0.3, scores[0].max(-1))
        return found, counts, self.classify(regions.flatten(1)), kept


# Each has its maker and the names of its inputs in `INPUTS`.
MODELS = {
    "resnet18": (lambda: paddle.vision.models.resnet18(num_classes=10), ["image"]),
    "lstm": (lambda: Tagger(nn.LSTM), ["ids", "lengths"]),
    "gru": (lambda: Tagger(nn.GRU), ["ids", "lengths"]),
    "transformer": (Translator, ["ids", "targets"]),
    "encoder": (Encoder, ["ids"]),
    "deepfm": (DeepFM, ["fields", "numbers"]),
    "segmenter": (Segmenter, ["image"]),
    "router": (Router, ["m"]),
    "proposer": (Proposer, ["s"]),
    "decoder": (Decoder, ["ids"]),
    "gcn": (GCN, ["nodes", "edges"]),
    "detector": (Detector, ["image"]),
}

# A letter is a size that the exported model does not know. Integers lie below the last number.
INPUTS = {
    "image": (["n", 3, "H", "W"], "float32"),
    "ids": (["n", "t"], "int64", 20),
    "targets": (["n", "h"], "int64", 20),
    "lengths": (["n"], "int64", "t"),
    "fields": (["n", 5], "int64", 20),
    "numbers": (["n", 3], "float32"),
    "nodes": (["t", 8], "float32"),
    "edges": (["h", 2], "int64", "t"),
    "x": (["n", 4, "h", "w"], "float32"),
    "v": (["n", 2, "t", "h", "w"], "float32"),
    "s": (["n", "t", 8], "float32"),
    "m": (["n", 6], "float32"),
    "d": (["n", 6], "float64"),
    "k": (["n", 6], "int64", 4),
    "j": (["n", 6], "int32", 4),
    "i": (["t"], "int64", 4),
}
SIZES = [
    {"n": 2, "t": 5, "h": 8, "w": 6, "H": 32, "W": 40},
    {"n": 1, "t": 3, "h": 6, "w": 10, "H": 37, "W": 33},
    {"n": 5, "t": 7, "h": 10, "w": 8, "H": 64, "W": 32},
]


def specs_of(names):
    return [
        paddle.static.InputSpec([None if isinstance(n, str) else n for n in shape], dtype, name)
        for name in names
        for shape, dtype, *_ in [INPUTS[name]]
    ]


def arrays_of(names, sizes):
    random, arrays = np.random.default_rng(0), []
    for name in names:
        shape, dtype, *limit = INPUTS[name]
        shape = [sizes.get(size, size) for size in shape]
        if not limit:
            arrays.append(random.normal(size=shape).astype(dtype))
            continue
        values = random.integers(sizes.get(limit[0], limit[0]), size=shape).astype(dtype)
        arrays.append(values + (name == "lengths"))
    return arrays


def make(label):
    """Returns a model in eval mode, whose batch norms have statistics worth checking."""
    paddle.seed(0)
    model = MODELS[label][0]()
    for name, value in model.state_dict().items():
        if name.endswith(("_mean", "_variance")):
            value.set_value(value + paddle.rand(value.shape) * 0.2)
    model.eval()
    return model


def outputs_of(function, arrays):
    results = function(*map(paddle.to_tensor, arrays))
    return [x.numpy() for x in (results if isinstance(results, list | tuple) else [results])]


def differences(found, expected):
    """Returns a line for each output that is not as expected."""
    if len(found) != len(expected):
        return [f"{len(found)} outputs in place of {len(expected)}"]
    lines = []
    for place, (a, b) in enumerate(zip(found, expected, strict=True)):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            lines.append(f"output {place} is {a.dtype}{a.shape}, not {b.dtype}{b.shape}")
        elif b.dtype.kind not in "fc":
            lines += [] if np.array_equal(a, b) else [f"output {place} has other values"]
        else:
            close = 1e-4 if b.real.dtype.itemsize < 8 else 1e-11
            scale = np.abs(b[np.isfinite(b)]).max(initial=0)
            if not np.allclose(a, b, close, close * 0.1 * min(scale, 10), equal_nan=True):
                lines.append(f"output {place} is off by {np.nanmax(np.abs(a - b)):.3g}")
    return lines
