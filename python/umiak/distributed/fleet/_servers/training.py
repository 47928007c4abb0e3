"""A program's training step, which the workers that have a batch share and all of them apply."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, count, islice
from typing import Any, NamedTuple

from umiak import _core
from umiak._collective import gradients, meetings, programs
from umiak._core import Tensor, ops
from umiak._graph.mode import mode_guard, program_guard
from umiak._graph.program import Program
from umiak.distributed.fleet._servers import d2sum
from umiak.distributed.fleet._servers.rules import Push, Rule
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.optimizer import Optimizer
from umiak.optimizer._optimizer import Pairs
from umiak.optimizer.lr import LRScheduler
from umiak.static._executor import run_as_last
from umiak.static._server_tables import Lookup

_numbers = count()


class ServerOptimizer:
    """What `fleet.distributed_optimizer` returns in parameter-server mode."""

    def __init__(self, optimizer: Optimizer, strategy: DistributedStrategy) -> None:
        if not isinstance(optimizer, Optimizer) or optimizer._EXCHANGES_GRADIENTS or strategy.dgc:
            kind = "dgc" if strategy.dgc else type(optimizer).__name__
            raise NotImplementedError(f"fleet: umiak's parameter-server mode does not take {kind}")
        self._inner, self._strategy = optimizer, strategy
        self.program: Program | None = None

    def __getattr__(self, name: str) -> Any:
        if name in ("backward", "apply_gradients", "apply_optimize", "step"):
            raise AttributeError(f"fleet: in parameter-server mode, call minimize and not {name}")
        return getattr(self._inner, name)

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameter_list: Iterable[Tensor | str] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """Appends the backward pass and the step. Returns the step's operators, and each parameter
        that is no table with its gradient."""
        if not isinstance(loss, Tensor) or not loss._is_symbol():
            raise TypeError(f"fleet: minimize needs a program's loss, got {type(loss).__name__}")
        program, inner = Program._of(loss), self._inner
        tables = {lookup.table.name for lookup in program._lookups}
        if parameter_list is None:
            everything: list[Any] = [*program.all_parameters(), *tables]
            parameter_list = everything if inner._trains_all else inner._parameters()
        spared = {getattr(x, "name", x) for x in no_grad_set or ()}
        names = [name for x in parameter_list if (name := getattr(x, "name", x)) not in spared]
        lookups = {
            x.rows: x
            for x in program._lookups
            if x.table.name in names and not x.table.weight.stop_gradient
        }
        sources = [*(name for name in names if name not in tables), *lookups]
        found = inner.backward(loss, startup_program, sources, no_grad_set)
        pairs = [pair for pair in found if pair[0].name not in lookups]
        pushed = [(lookups[x.name], grad) for x, grad in found if x.name in lookups]
        inner._other_rules = d2sum.other_rules(inner, self._strategy, program, dict(pairs))

        first = len(program.global_block().ops)
        with mode_guard(dynamic=False), program_guard(program, startup_program):
            _Step(inner, self._strategy, program, pushed).append(loss, startup_program, pairs)
        program._lookups = [x._replace(is_sent=True) for x in program._lookups]
        program._fleet_opt = dict(self._strategy.trainer_desc_configs)
        self.program = program
        return program.global_block().ops[first:], pairs


class _Sent(NamedTuple):
    rate: float
    dense: list[Tensor]
    sparse: list[Push]


class _Step:
    """`send` waits for the other workers, and `recv` exchanges gradients with them. A worker that
    has no batch runs the program from `recv` on, and so keeps the same parameters."""

    def __init__(
        self,
        optimizer: Optimizer,
        strategy: DistributedStrategy,
        program: Program,
        pushed: list[tuple[Lookup, Tensor]],
    ) -> None:
        self._optimizer, self._channel = optimizer, meetings.workers()
        self._tables = [lookup.table for lookup, _ in pushed]
        block, configs = program.global_block(), strategy.sparse_table_configs
        with mode_guard(dynamic=True):
            self._rules = [
                Rule(table, optimizer, configs.get(table.name, {}))
                for table in dict.fromkeys(self._tables)
            ]
        counting = {rule.table for rule in self._rules if rule.has_accessor}
        # The variables of each lookup's push.
        self._sparse = [
            [block.var(x.ids), grad, *map(block.var, x.counts if x.table in counting else ())]
            for x, grad in pushed
        ]
        name = f"optimizer {next(_numbers)}"
        self._meet = meetings.Service(name, meetings.Urgency.UPDATE, self._follow)
        self._sent: _Sent | None = None
        self._decay_steps, self._batches = strategy._decay_steps(), 0

    def append(self, loss: Tensor, startup: Program | None, pairs: Pairs) -> None:
        program, optimizer = Program._of(loss), self._optimizer
        handle, params = program._handle, [param for param, _ in pairs]
        # Fluid's schedules are variables.
        schedule = getattr(optimizer, "_schedule", None)
        rate = [schedule] if isinstance(schedule, Tensor) else []
        self._has_rate, self._count = bool(rate), len(pairs)
        with program._optimizing():
            sent = [*(grad for _, grad in pairs), *chain(*self._sparse), *rate]
            _core.append_callback(handle, "send", program._kept(self._send), sent, [])
            self._first = len(program.global_block().ops)
            means = [
                program.global_block().create_var(f"{grad.name}@MEAN", param.shape, param.dtype)
                for param, grad in pairs
            ]
            _core.append_callback(
                handle, "recv", program._kept(self._recv), params, [*means, *rate]
            )
        if self._channel is not None:
            programs.share_first_values(self._channel, program, startup)
        apply = getattr(optimizer, "apply_optimize", optimizer._apply_optimize)
        apply(loss, startup, list(zip(params, means, strict=True)))
        self._whole = program.clone()

    @cached_property
    def _update(self) -> Program:
        update = self._whole
        for position in reversed(range(self._first)):
            update.global_block()._remove_op(position)
        update._lookups, update._sources, update._before_run = [], [], []
        return update

    def _send(self, values: list[Tensor]) -> None:
        rate = float(values.pop()) if self._has_rate else self._optimizer.get_lr()
        dense, rest = values[: self._count], iter(values[self._count :])
        self._meet(_Sent(rate, dense, [Push(*islice(rest, len(x))) for x in self._sparse]))

    def _follow(self, own: _Sent | None) -> None:
        self._sent = own
        if own is None:
            run_as_last(self._update)

    def _recv(self, params: list[Tensor]) -> list[Tensor]:
        sent, self._sent, channel = self._sent, None, self._channel
        rates = [None if sent is None else sent.rate]
        if channel is not None:
            channel.agree(f"Executor.run updating parameters of {[p.shape for p in params]}")
            rates = channel.objects(rates[0])
        # A schedule that counts batches differs among workers, and the first one's rate holds.
        active = [rate for rate in rates if rate is not None]
        for rule in self._rules:
            pushed = zip(self._tables, sent.sparse, strict=True) if sent else ()
            own = [push for table, push in pushed if table is rule.table]
            rule.step(own, len(active), active[0])
        if self._optimizer._program_rate is not None:
            self._optimizer._program_rate.fill_(active[0])
        self._count_batches(len(active))
        rate = [ops.full([1], active[0], "float32")] * self._has_rate
        return [*self._means(params, sent, len(active)), *rate]

    def _count_batches(self, count: int) -> None:
        scheduler = self._optimizer._learning_rate
        if self._decay_steps and isinstance(scheduler, LRScheduler):
            steps, self._batches = divmod(self._batches + count, self._decay_steps)
            for _ in range(steps):
                scheduler.step()

    def _means(self, params: list[Tensor], sent: _Sent | None, active: int) -> list[Tensor]:
        grads: Any = [None] * len(params) if sent is None else sent.dense
        if (channel := self._channel) is not None:
            grads = gradients.average(channel, params, grads)
            if active < channel.size:
                pairs = zip(grads, params, strict=True)
                grads = [gradients.scaled(g, channel.size / active, p) for g, p in pairs]
        return list(grads)
