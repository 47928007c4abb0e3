"""The bookkeeping that all optimizers share."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

from umiak import _core
from umiak._collective import programs
from umiak._collective.sharding import groups_of
from umiak._core import DataType, Tensor, ops
from umiak._graph.backward import append_backward
from umiak._graph.mode import default_main_program, in_dynamic_mode, mode_guard, program_guard
from umiak._graph.program import Program
from umiak._parameters import optimizer_state
from umiak._parameters.initializer import Assign, Constant, Initializer, Shape
from umiak._parameters.optimizer_state import MASTER, SCHEDULE_KEY, State
from umiak._parameters.parameter import HALVES, new_persistent, table_of
from umiak._runtime.grad_mode import no_grad
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._subclassing import Subclassing
from umiak.optimizer.lr import LRScheduler
from umiak.regularizer import L2Decay, WeightDecayRegularizer

Rate: TypeAlias = float | LRScheduler
Parameters: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | None
Decay: TypeAlias = float | WeightDecayRegularizer | None
Group: TypeAlias = dict[str, Any]
Pairs: TypeAlias = list[tuple[Tensor, Tensor]]

_UNSCALED = {"learning_rate": 1.0}


class Optimizer(Subclassing):
    """The base of the optimizers.

    `parameters` holds tensors, or groups: dicts with "params" and any settings that differ from the
    optimizer's. A group's "learning_rate" is a factor on the optimizer's rate, and replaces that of
    a ParamAttr. A parameter's own regularizer replaces `weight_decay`. Each group is clipped alone.

    A subclass passes its settings as keywords, and defines `_slots` and `_update`.
    """

    # Slots that hold one number, where the others have the parameter's shape.
    _SCALAR_SLOTS: Collection[str] = ()
    # Whether its step takes each rank's own gradient, and not their mean.
    _EXCHANGES_GRADIENTS = False
    # The parameters that other ranks update, and keep the state of.
    _of_others: Collection[Tensor] = frozenset()
    # The parameters that take another optimizer's state and update, at this one's rate.
    _other_rules: Mapping[Tensor, "Optimizer"] | None = None
    # What the step that it last appended to a program reads its rate from.
    _program_rate: Tensor | None = None

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        owner = type(self).__name__
        if settings and type(self)._update is Optimizer._update:
            raise TypeError(f"{owner}: has no argument {min(settings)!r}")
        if parameters is None and in_dynamic_mode():
            raise AttributeError(f"{owner}: parameters must be given in eager mode")
        if isinstance(parameters, Tensor | dict):
            got = type(parameters).__name__
            raise TypeError(f"{owner}: parameters must be a list of tensors or groups, got {got}")
        if not isinstance(learning_rate, Real | LRScheduler):
            got = type(learning_rate).__name__
            raise TypeError(f"{owner}: learning_rate must be a float or an LRScheduler, got {got}")
        self._learning_rate: Rate = learning_rate
        self._name = name
        self._defaults = {"weight_decay": weight_decay, "grad_clip": grad_clip, **settings}
        self._parameter_list: list[Any] = list(() if parameters is None else parameters)
        self._trains_all = parameters is None
        self._param_groups: list[Group] = []
        self._states: dict[Tensor, State] = {}
        # The ranks over which `minimize` averages a program's gradients, as `fleet` sets them.
        self._channel: Any = None
        grouped = self._parameter_list and isinstance(self._parameter_list[0], dict)
        for group in self._parameter_list if grouped else [{"params": self._parameter_list}]:
            self._add_param_group(group)

    def _add_param_group(self, given: Group) -> None:
        owner = type(self).__name__
        if unknown := given.keys() - self._defaults.keys() - {"params", "learning_rate", "name"}:
            warnings.warn(f"{owner}: {sorted(unknown)} are not settings of a group", stacklevel=4)
        group = {**self._defaults, **given}
        params = group["params"]
        group["params"] = [params] if isinstance(params, Tensor) else list(params)
        taken = set(self._parameters())
        for parameter in group["params"]:
            if not isinstance(parameter, Tensor):
                got = type(parameter).__name__
                raise TypeError(f"{owner}: parameters must be tensors, got {got}")
            if parameter in taken:
                raise ValueError(f"{owner}: parameter {parameter.name} is in two groups")
        if not isinstance(group["grad_clip"], ClipGradBase | None):
            raise TypeError(f"{owner}: grad_clip must be a ClipGradBy*, got {group['grad_clip']!r}")
        group["regularizer"] = self._regularizer(group["weight_decay"])
        self._check(group)
        self._param_groups.append(group)
        for parameter in group["params"]:
            self._adopt(parameter)

    def _change_setting(self, setting: str, value: Any) -> None:
        """Changes it in the groups that have none of their own."""
        groups = [g for g in self._param_groups if g[setting] is self._defaults[setting]]
        for group in groups:
            self._check(group | {setting: value})
            if setting == "weight_decay":
                group["regularizer"] = self._regularizer(value)
        for settings in (self._defaults, *groups):
            settings[setting] = value

    def _adopt(self, param: Tensor) -> None:
        """Tells those whom it concerns that this optimizer, or this copy of one, trains `param`."""
        if table := table_of(param):
            table.optimizers.add(self)

    def __getstate__(self) -> dict[str, Any]:
        tables = list(filter(None, map(table_of, self._parameters())))
        for table in tables:
            table.state_of(self)
        restored = [(table, table.restored[self]) for table in tables if self in table.restored]
        spilled = {t.weight: s for t in tables if t.is_spilled and (s := t.all_state(self))}
        states = self._states | spilled if spilled else self._states
        return {**vars(self), "_states": states, "_restored": restored}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for param in self._parameters():
            self._adopt(param)
            if table := table_of(param):
                table.arrivals.append(self)
        for table, saved in vars(self).pop("_restored", ()):
            table.restored[self] = saved

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self._param_groups for parameter in group["params"]]

    # What a subclass defines

    def _regularizer(self, weight_decay: Any) -> WeightDecayRegularizer | None:
        """Returns the term that `weight_decay` adds to gradients."""
        if isinstance(weight_decay, WeightDecayRegularizer | None):
            return weight_decay
        if not isinstance(weight_decay, Real):
            raise TypeError(
                f"{type(self).__name__}: weight_decay must be a float or a regularizer, "
                f"got {weight_decay!r}"
            )
        return L2Decay(float(weight_decay)) if weight_decay else None

    def _check(self, group: Group) -> None:
        """Raises if a setting is out of range."""

    def _slots(self, group: Group) -> dict[str, float]:
        """Returns the names and first values of the tensors kept for each parameter."""
        return {}

    def _slot_spec(
        self, slot: str, shape: Shape, dtype: DataType, group: Group
    ) -> tuple[Shape, DataType]:
        """Returns a slot's shape and dtype, from those in which its parameter is updated."""
        return [1] if slot in self._SCALAR_SLOTS else shape, dtype

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        """Calls the kernel; `shared` holds the keywords that all of the kernels take."""
        raise NotImplementedError(f"{type(self).__name__} does not define an update")

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        """Returns whether a step leaves the rows that a sparse gradient lacks, and their state."""
        return False

    def _require(self, group: Group, names: Iterable[str], below: float = float("inf")) -> None:
        for name in names:
            if not 0 <= float(group[name]) < below:
                raise ValueError(
                    f"{type(self).__name__}: {name} must be in [0, {below}), got {group[name]}"
                )

    # Training

    def step(self) -> None:
        """Updates every trainable parameter that has a gradient."""
        for group in self._param_groups:
            self._apply(group, _with_gradients(group["params"]), self.get_lr())

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """Steps with the gradients that `loss.backward()` left, on the chosen parameters.

        For a program's loss, appends the backward pass and the step to that program. Returns the
        step's operators, of which eager mode has none, and the (parameter, gradient) pairs.
        """
        if not isinstance(loss, Tensor):
            raise TypeError(f"minimize: loss must be a tensor, got {type(loss).__name__}")
        if loss._is_symbol():
            pairs = self.backward(loss, startup_program, parameters, no_grad_set)
            return self._apply_optimize(loss, startup_program, pairs), pairs
        known = set(self._parameters())
        chosen = known if parameters is None else set(parameters)
        if not chosen <= known:
            raise ValueError("minimize: parameters must be among those given to the optimizer")
        spared = _names(no_grad_set)
        used: Pairs = []
        for group in self._param_groups:
            pairs = _with_gradients(
                p for p in group["params"] if p in chosen and p.name not in spared
            )
            self._apply(group, pairs, self.get_lr())
            used += pairs
        return [], used

    def backward(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameters: Iterable[Tensor | str] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
        callbacks: Any = None,
    ) -> Pairs:
        """Returns the (parameter, gradient) pairs: the first half of `minimize`.

        Appends the backward pass to a program. In eager mode, `loss.backward()` must have run.
        """
        if parameters is None and not (self._trains_all and loss._is_symbol()):
            parameters = self._parameters()
        if loss._is_symbol():
            return append_backward(loss, parameters, no_grad_set, callbacks)
        chosen = _names(parameters) - _names(no_grad_set)
        return _with_gradients(p for p in self._parameters() if p.name in chosen)

    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor]]) -> list[Any]:
        """Steps on such pairs, or appends that step to their program and returns its operators."""
        return self._apply_optimize(None, None, params_grads)

    def _apply_optimize(
        self,
        loss: Tensor | None,
        startup_program: Program | None,
        params_grads: Iterable[tuple[Tensor, Tensor]],
    ) -> list[Any]:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        for x in (loss, *(grad for _, grad in pairs)):
            if x is not None and x._is_symbol():
                return self._append_step(Program._of(x), startup_program, pairs)
        if not {param for param, _ in pairs} <= set(self._parameters()):
            raise ValueError("apply_gradients: a parameter is not among the optimizer's")
        self._apply_by_group(pairs, self.get_lr())
        return []

    def _append_step(
        self, program: Program, startup_program: Program | None, pairs: Pairs
    ) -> list[Any]:
        known = set(self._parameters())
        self._param_groups[0]["params"] += [param for param, _ in pairs if param not in known]

        # The rate is a constant of the program, which each run first brings up to date.
        with mode_guard(dynamic=True):
            rate = self._program_rate = ops.to_tensor(0, DataType.FLOAT64, "cpu")
        program._before_run.append(lambda: rate.fill_(self.get_lr()))
        program._rates.append(self.get_lr)
        first = len(program.global_block().ops)
        with (
            mode_guard(dynamic=False),
            program_guard(program, startup_program),
            program._optimizing(),
        ):
            if self._channel is not None:
                pairs = self._across_ranks(pairs, program, startup_program)
            self._apply_by_group(pairs, rate)
        return program.global_block().ops[first:]

    def _apply_by_group(self, pairs: Pairs, rate: Any) -> None:
        for group in self._param_groups:
            members = set(group["params"])
            self._apply(group, [pair for pair in pairs if pair[0] in members], rate)

    def append_regularization_ops(
        self, parameters_and_grads: Pairs, regularization: WeightDecayRegularizer | None = None
    ) -> Pairs:
        """Returns the pairs with a penalty in each gradient: its parameter's, or else this one."""
        pairs = []
        for param, grad in parameters_and_grads:
            regularizer = getattr(param, "regularizer", None) or regularization
            if grad is not None and regularizer is not None:
                grad = penalized(grad, param.detach(), *regularizer._terms())
            pairs.append((param, grad))
        return pairs

    def _average_over(self, channel: Any) -> None:
        """Is a method so that it reaches an optimizer through a wrapper that forwards calls."""
        self._channel = channel

    def _leave_to_others(self, params: Collection[Tensor]) -> None:
        """Stops updating the parameters, whose gradients still count in clipping."""
        self._of_others = params
        self._states = {p: state for p, state in self._states.items() if p not in params}

    def _across_ranks(self, pairs: Pairs, program: Program, startup: Program | None) -> Pairs:
        programs.share_first_values(self._channel, program, startup)
        return pairs if self._EXCHANGES_GRADIENTS else programs.averaged(self._channel, pairs)

    def _apply(self, group: Group, pairs: Pairs, rate: Any) -> None:
        if (clip := group["grad_clip"]) is not None:
            spread = groups_of(group["params"])
            pairs = clip(pairs, spread) if spread else clip(pairs)
        if self._of_others:
            pairs = [pair for pair in pairs if pair[0] not in self._of_others]
        self._apply_clipped(group, pairs, rate)

    def _apply_clipped(self, group: Group, pairs: Pairs, rate: Any) -> None:
        tables = [(param, grad, table) for param, grad in pairs if (table := table_of(param))]
        if tables and tables[0][1]._is_symbol():
            for param, grad, _ in tables:
                self._append_table_step(group, param, grad, rate)
            pairs, tables = [pair for pair in pairs if not table_of(pair[0])], []
        held = []
        try:
            for param, grad, table in tables:
                if not table.is_spilled:
                    table.before_step(self)
                    continue
                table.require_local(self, grad.is_selected_rows() and self._is_local(param, group))
                table.before_step(self)
                by_slot = table.hold(grad)
                held.append(table)
                table.state_of(self)  # The cache may have grown.
                pairs = [(p, by_slot if p is param else g) for p, g in pairs]
            if self._has_own_step():
                self._apply_by_subclass(group, pairs, rate)
            else:
                self._apply_by_rule(group, pairs, rate, bool(tables))
            for param, grad, table in tables:
                table.stepped(self, grad if self._is_local(param, group) else None)
        finally:
            for table in held:
                table.release()

    def _is_local(self, param: Tensor, group: Group) -> bool:
        """Returns whether a step moves only the rows of a sparse gradient."""
        regularizer = getattr(param, "regularizer", None) or group["regularizer"]
        has_penalty = regularizer is not None and any(regularizer._terms())
        return not self._has_own_step() and self._rests_absent_rows(param, group, has_penalty)

    def _apply_by_rule(self, group: Group, pairs: Pairs, rate: Any, has_tables: bool) -> None:
        group_factor, group_regularizer = group.get("learning_rate"), group["regularizer"]
        for param, grad in pairs:
            factor = group_factor
            if factor is None:
                factor = getattr(param, "optimize_attr", _UNSCALED)["learning_rate"]
            own_rate = rate if factor == 1 else rate * factor
            regularizer = getattr(param, "regularizer", None) or group_regularizer
            rule = self._other_rules.get(param, self) if self._other_rules else self
            state = self._states.get(param)
            if state is None:
                state = self._states[param] = rule._new_state(param, group, {})
            if regularizer or MASTER in state or has_tables:
                shared = _keywords(param, state, regularizer)
                rule._update(param, grad, own_rate, state, group, **shared)
            else:
                rule._update(param, grad, own_rate, state, group)

    def _append_table_step(self, group: Group, param: Tensor, grad: Tensor, rate: Any) -> None:
        """A table's rows and state are no program's variables, so a run takes an eager step."""
        if self._has_own_step():
            raise NotImplementedError(
                f"{type(self).__name__}: its own step cannot train a program's HashEmbedding"
            )
        table = table_of(param)
        table.require_local(self, self._is_local(param, group))
        table.optimizers.add(self)
        table.follow(param)
        inputs = [grad, rate] if isinstance(rate, Tensor) else [grad]
        step = partial(self._run_table_step, table, rate, group)
        _core.record_callback("table_step", Program._of(grad)._kept(step), inputs, 0)

    def _run_table_step(self, table: Any, rate: Any, group: Group, values: list[Tensor]) -> None:
        grad, rate, *_ = *values, rate
        table.refresh()
        if grad.is_selected_rows():
            grad = _core.with_height(grad, len(table.weight))
        elif len(grad) == 1:  # The run did not reach a lookup, and this is its variable's shape.
            return
        self._apply_clipped(group, [(table.weight, grad)], rate)

    def _apply_by_subclass(self, group: Group, pairs: Pairs, rate: Any) -> None:
        block, self._stepping = default_main_program().global_block(), (group, rate)
        # Those that decay weights by hand keep a step's factors here.
        vars(self).get("_lr_to_coeff", {}).clear()
        with no_grad():
            self._start_states(group, [param for param, _ in pairs])
            pairs = self.append_regularization_ops(pairs, group["regularizer"])
            for param, grad in pairs:
                if "learning_rate" in group:
                    vars(param)["optimize_attr"] = {"learning_rate": group["learning_rate"]}
                self._append_optimize_op(block, (param, grad))
            self._finish_update(block, pairs)

    def _start_states(self, group: Group, params: Iterable[Tensor]) -> None:
        if new := [param for param in params if param not in self._states]:
            self._states |= {param: self._new_state(param, group, {}) for param in new}
            self._create_accumulators(default_main_program().global_block(), new)

    def _step_one(self, param: Tensor, grad: Tensor) -> None:
        state, group = self._states[param], self._stepping[0]
        self._update(param, grad, self._rate_of(param), state, group, **_keywords(param, state))

    def _group_of(self, param: Tensor) -> Group:
        return next(g for g in self._param_groups if any(_eager(p) is param for p in g["params"]))

    def _first_value(self, param: Tensor, slot: str) -> float:
        """Returns what a new row's state starts as."""
        return float((self._own_slots() | self._slots(self._group_of(param)))[slot])

    def _state_name(self, param: Tensor, slot: str, has_master: bool) -> str:
        return optimizer_state.key_of(param, slot, has_master)

    def _new_state(
        self, param: Tensor, group: Group, saved: State, like: Tensor | None = None
    ) -> State:
        """Returns a parameter's state at the start of training, or as it was saved.

        `like` is the value that the parameter is about to take, if that has another shape.
        """
        like = param if like is None else like
        half = param.dtype in HALVES
        precise = DataType.FLOAT32 if half else param.dtype
        first: dict[str, Initializer] = {s: Constant(v) for s, v in self._slots(group).items()}
        if saved and (absent := first.keys() - saved.keys()):
            raise ValueError(f"set_state_dict: no {min(absent)} was saved for {param.name}")
        if half and group.get("multi_precision"):
            first[MASTER] = _Copy(like)
        state = {}
        for slot, initializer in first.items():
            name = self._state_name(param, slot, MASTER in first)
            shape, dtype = self._slot_spec(slot, list(like.shape), precise, group)
            if slot in saved:
                if (got := list(saved[slot].shape)) != shape:
                    raise ValueError(f"set_state_dict: {name} needs shape {shape}, got {got}")
                initializer = Assign(saved[slot])
            # A step takes a number from the CPU without a kernel of its own to advance it.
            place = "cpu" if slot in self._SCALAR_SLOTS else param.place
            state[slot] = new_persistent(name, shape, dtype, initializer, place)
        return state

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Clears the gradient of every trainable parameter."""
        for group in self._param_groups:
            for parameter in group["params"]:
                if not parameter.stop_gradient:
                    parameter.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_grad`, with the opposite flag."""
        self.clear_grad(not set_to_none)

    # The learning rate

    def get_lr(self) -> float:
        """Returns the present learning rate."""
        rate = self._learning_rate
        return float(rate() if isinstance(rate, LRScheduler) else rate)

    def set_lr(self, value: float) -> None:
        """Changes a learning rate that no scheduler governs."""
        if not isinstance(value, Real):
            raise TypeError(f"set_lr: value must be a float, got {type(value).__name__}")
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr: a scheduler governs this optimizer's learning rate")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Puts a scheduler in charge of the learning rate."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"set_lr_scheduler: needs an LRScheduler, got {scheduler!r}")
        self._learning_rate = scheduler

    # Checkpoints

    def state_dict(self) -> dict[str, Any]:
        """Returns the state tensors themselves under Paddle's keys, and the scheduler's state.

        For a `HashEmbedding`, whose rows pass from id to id, they are copies.
        """
        states = {
            p: table.saved_state(self) if (table := table_of(p)) else self._states.get(p, {})
            for p in self._parameters()
        }
        return optimizer_state.flatten(states) | self._schedule_state()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes from a copy of a `state_dict`, even if automatic names have moved on since."""
        if any(x._is_symbol() for state in self._states.values() for x in state.values()):
            raise NotImplementedError(
                "set_state_dict: a program's state lies in the scope; use static.set_program_state"
            )
        groups = {p: group for group in self._param_groups for p in group["params"]}
        slots = {slot for group in self._param_groups for slot in self._slots(group)}
        with mode_guard(dynamic=True):
            # A subclass's own slots are known only once it has made them.
            for group in self._param_groups if self._has_own_step() else ():
                self._start_states(group, [p for p in group["params"] if not p.stop_gradient])
            own = {slot for state in self._states.values() for slot in state} - slots - {MASTER}
            slots |= own
            saved = optimizer_state.unflatten(state_dict, slots, list(groups))
        if not saved.keys().isdisjoint(self._of_others):
            saved = self._own_share(saved)
        states = {
            p: table.fitted_state(self, state)
            if (table := table_of(p))
            else self._new_state(p, groups[p], state)
            for p, state in saved.items()
        }
        for param, state in states.items() if self._has_own_step() else ():
            slots = own & saved[param].keys() - state.keys()
            state |= {slot: saved[param][slot].to(param.place) for slot in slots}
        if isinstance(self._learning_rate, LRScheduler) and SCHEDULE_KEY not in state_dict:
            raise ValueError(f"set_state_dict: the scheduler needs the key {SCHEDULE_KEY!r}")
        self._resume_schedule(state_dict)
        self._states = {p: state for p, state in states.items() if not table_of(p)}
        for param in groups:
            if table := table_of(param):
                table.set_state(self, states.get(param, {}))
                table.restored[self] = saved.get(param, {})

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Another name for `set_state_dict`."""
        self.set_state_dict(state_dict)

    def get_opti_var_name_list(self) -> list[str]:
        """Returns the names of the tensors that hold the state so far."""
        return [tensor.name for state in self._states.values() for tensor in state.values()]

    def _own_share(self, saved: dict[Tensor, State]) -> dict[Tensor, State]:
        own = [p for p in self._parameters() if p not in self._of_others]
        if missing := [p for p in own if p not in saved and not p.stop_gradient]:
            raise ValueError(
                f"set_state_dict: this is another rank's share, without {missing[0].name}; "
                "load this rank's, or all of them merged"
            )
        return {param: saved[param] for param in own if param in saved}

    def _schedule_state(self) -> dict[str, Any]:
        """Returns the entries of `state_dict` that belong to the learning rate."""
        rate = self._learning_rate
        return {SCHEDULE_KEY: rate.state_dict()} if isinstance(rate, LRScheduler) else {}

    def _resume_schedule(self, state: Mapping[str, Any]) -> None:
        """Takes those entries, if there are any for its kind of rate."""
        if isinstance(self._learning_rate, LRScheduler) and SCHEDULE_KEY in state:
            self._learning_rate.set_state_dict(state[SCHEDULE_KEY])


class _Copy(Initializer):
    """A parameter's own first value."""

    def __init__(self, param: Tensor) -> None:
        self._param = param

    def _sample(self, shape: Shape, dtype: DataType) -> Tensor:
        return self._param.astype(dtype)


def _keywords(
    param: Tensor, state: State, regularizer: WeightDecayRegularizer | None = None
) -> dict[str, Any]:
    """Returns those that all of the kernels take, as far as the parameter needs them."""
    shared: dict[str, Any] = {}
    if regularizer is not None:
        shared["l1"], shared["l2"] = regularizer._terms()
    if MASTER in state:
        shared["master"] = state[MASTER]
    elif (table := table_of(param)) and param.dtype in HALVES:
        shared["table"] = table.core
    return shared


def _eager(param: Tensor) -> Any:
    """Returns the parameter or, for a program's HashEmbedding, the weight that has its rows."""
    return table.weight if (table := table_of(param)) else param


def _with_gradients(parameters: Iterable[Tensor]) -> Pairs:
    return [(p, grad) for p in parameters if not p.stop_gradient and (grad := p.grad) is not None]


def _names(items: Iterable[Tensor | str] | None) -> set[str]:
    return {item if isinstance(item, str) else item.name for item in items or ()}


def penalized(grad: Tensor, weights: Tensor, l1: float, l2: float) -> Tensor:
    """Returns a gradient as a dense one in the dtype of the weights, with those of penalties."""
    grad = grad.to_dense().astype(weights.dtype)
    grad = grad + weights * l2 if l2 else grad
    return grad + weights.sign() * l1 if l1 else grad
