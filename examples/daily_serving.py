"""Trains a click-through model day by day, while another process serves it and takes up each delta.

    umiak run examples/daily_serving.py [DAY_FILE ...] [--folder FOLDER]

The files have Criteo's format, which click_through.py describes; without any, it makes four days
up. Before a day is trained on, the server scores it with the model of the day before. Given the
same folder and more files, it goes on from the last day that it finished.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path

import paddle
import paddle.nn.functional as F
from paddle import inference
from paddle.static import InputSpec

from click_through import CATEGORIES, COUNTS, Batch, ClickModel, invent_lines, parse, read_lines

BATCH, INVENTED_DAYS, INVENTED_SAMPLES = 256, 4, 4096
INPUTS = [InputSpec([None, COUNTS], "float32"), InputSpec([None, CATEGORIES], "int64")]


def invent_days(folder: Path) -> list[str]:
    lines = invent_lines(INVENTED_DAYS * INVENTED_SAMPLES)
    paths = [folder / f"day_{day}.txt" for day in range(INVENTED_DAYS)]
    for path in paths:
        path.write_text("".join(f"{text}\n" for _, text in islice(lines, INVENTED_SAMPLES)))
    return list(map(str, paths))


def batches_of(path: str) -> Iterator[Batch]:
    lines = read_lines([path])
    while batch := list(islice(lines, BATCH)):
        yield parse(batch)


def serve(model: str, requests: Connection) -> None:
    """Answers each request, a file of samples, with the AUC of the latest model on them."""
    predictor = inference.create_predictor(inference.Config(model))
    while path := requests.recv():
        # A server under load would leave this to a thread of its own.
        predictor.refresh()
        auc = paddle.metric.Auc()
        for counts, ids, labels in batches_of(path):
            (logits,) = predictor.run([paddle.to_tensor(counts), paddle.to_tensor(ids)])
            auc.update(F.sigmoid(paddle.concat([-logits, logits], 1)).numpy(), labels)
        requests.send(auc.accumulate())


class Server:
    """The serving process, which starts when it is first asked."""

    def __init__(self, model: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._requests, self._its_end = context.Pipe()
        self._process = context.Process(target=serve, args=(model, self._its_end), daemon=True)

    def auc_on(self, path: str) -> float:
        if self._process.pid is None:
            self._process.start()
            self._its_end.close()
        self._requests.send(path)
        try:
            return float(self._requests.recv())
        except (EOFError, ConnectionError):
            sys.exit("daily_serving: the server has stopped")

    def stop(self) -> None:
        if self._process.is_alive():
            self._requests.send(None)
            self._process.join()


class Trainer:
    """The model, its optimizers, and how many days they have seen."""

    def __init__(self, folder: Path) -> None:
        paddle.seed(0)
        self.checkpoint, self.export = folder / "checkpoint", str(folder / "model")
        self.model, self.days = ClickModel(group=None), 0
        table, tower = self.model.table, self.model.tower
        self.sparse = paddle.optimizer.Adam(1e-2, parameters=table.parameters(), lazy_mode=True)
        self.dense = paddle.optimizer.Adam(1e-3, parameters=tower.parameters())
        if (self.checkpoint / "manifest.pdtable").exists():
            self.days, weights, moments = table.load(self.checkpoint, self.sparse)
            tower.set_state_dict(weights)
            self.dense.set_state_dict(moments)

    def train(self, path: str) -> float:
        """Returns the mean loss."""
        total, samples = 0.0, 0
        for batch in batches_of(path):
            counts, ids, labels = map(paddle.to_tensor, batch)
            loss = F.binary_cross_entropy_with_logits(self.model(counts, ids), labels)
            loss.backward()
            for optimizer in self.sparse, self.dense:
                optimizer.step()
                optimizer.clear_grad(set_to_zero=False)
            total, samples = total + float(loss) * len(ids), samples + len(ids)
            if sys.stderr.isatty():
                print(f"{path}: {samples} samples", end="\r", file=sys.stderr)
        if not samples:
            sys.exit(f"daily_serving: {path} has no samples")
        self.days += 1
        return total / samples

    def publish(self) -> None:
        """The first save of each kind is whole. A day counts as done once it has its checkpoint."""
        paddle.jit.save(self.model, self.export, INPUTS, incremental=True, table_dtype="int8")
        rest = self.days, self.model.tower.state_dict(), self.dense.state_dict()
        self.model.table.save(self.checkpoint, self.sparse, extra=rest, incremental=True)


def newest_kilobytes(folder: Path) -> int:
    return (
        max((file.stat() for file in folder.glob("*.pdrows")), key=lambda x: x.st_mtime_ns).st_size
        // 1000
    )


def run(days: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(folder)
    server = Server(trainer.export)
    for path in (days or invent_days(folder))[trainer.days :]:
        if trainer.days:
            print(f"day {trainer.days}: served with AUC {server.auc_on(path):.4f}", flush=True)
        day, loss = trainer.days, trainer.train(path)
        trainer.publish()
        print(
            f"day {day}: trained to loss {loss:.4f} and {trainer.model.table.num_embeddings} ids; "
            f"wrote {newest_kilobytes(trainer.checkpoint)} kB of rows to the checkpoint, "
            f"{newest_kilobytes(folder / 'model.pdrows')} kB for serving",
            flush=True,
        )
    server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("days", nargs="*", metavar="DAY_FILE")
    parser.add_argument("--folder", type=Path, help="keeps the checkpoint and the exported model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(args.days, args.folder or Path(scratch))


if __name__ == "__main__":
    main()
