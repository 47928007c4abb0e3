"""Which code is rewritten: the user's, as soon as it is called, unless the user says not to."""

import functools
from collections import deque
from collections.abc import Callable, Sequence
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from umiak._core import Tensor, ops
from umiak._graph.control_flow import cond, while_loop
from umiak._runtime.user_code import is_library
from umiak.autograd import PyLayer
from umiak.jit._number import Number
from umiak.jit._tracing import fetching, mathematics  # noqa: F401
from umiak.jit._tracing.detached import Detached
from umiak.jit._tracing.places import Cell
from umiak.jit._tracing.reading import peek
from umiak.jit._tracing.replacements import REPLACEMENTS
from umiak.jit._tracing.sequences import pick
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.stand_ins import Maybe, type_of
from umiak.jit._tracing.statements import extend
from umiak.jit._tracing.trace import current, is_variable, thread

_ignored_modules: set[str] = set()

_CACHED = type(functools.cache(len))
# These call the functions that they are given.
_CALLERS = {id(each) for each in (cond, while_loop, map, filter, functools.reduce)}


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Returns the function, whose control flow `jit.save` will leave unless it reads a `shape`."""
    if func is None:
        return not_to_static
    vars(getattr(func, "__func__", func))["_is_left_alone"] = True
    return func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Has `jit.save` leave the control flow of these modules as it is."""
    if not isinstance(modules, list | tuple) or not all(isinstance(x, ModuleType) for x in modules):
        raise TypeError(f"ignore_module: needs a list of modules, got {modules!r}")
    _ignored_modules.update(module.__name__ for module in modules)


def callee(function: Any) -> Any:
    """Returns what to call in place of `function`."""
    if thread.trace is None:
        return function
    key, kind = id(function), type(function)
    if key in _CALLERS:
        return functools.partial(_call_with_callees, REPLACEMENTS.get(key, function))
    if key in REPLACEMENTS:
        return REPLACEMENTS[key]
    if kind is FunctionType:
        return _function(function)
    if kind in (MethodType, BuiltinMethodType):
        return _method(function)
    if kind is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if kind is _CACHED:
        # In a block, a cache would keep a variable that exists only there.
        is_in_block = bool(thread.trace.outside)
        return callee(function.__wrapped__) if is_in_block else functools.partial(_cached, function)
    if kind is type and _is_users(function.__init__):
        return functools.partial(_construct, function)
    method = getattr(kind, "__call__", None)  # noqa: B004
    return MethodType(_function(method), function) if _is_users(method) else function


def _cached(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """No snapshot looks into a cache, so one that keeps a variable counts as changed."""
    misses, result = function.cache_info().misses, function(*args, **kwargs)
    is_new = function.cache_info().misses > misses
    if is_new and any(map(is_variable, Snapshot(follows_code=False, new=result).objects.values())):
        current().advanced.append(f"the cache of {getattr(function, '__name__', 'a function')}")
    return result


def question(function: Any) -> Any:
    """Returns a callee that answers for its first argument as that is on each path."""
    if thread.trace is None:
        return function

    def ask(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(value) is Maybe:
            return value.map(lambda each: ask(peek(each), *args, **kwargs), takes_none=True)
        return callee(function)(value, *args, **kwargs)

    return ask


def _method(method: Any) -> Any:
    owner, function = method.__self__, getattr(method, "__func__", None)
    if function is vars(PyLayer)["apply"].__func__:
        rewritten = SimpleNamespace(__name__=owner.__name__, forward=callee(owner.forward))
        return MethodType(function, rewritten)
    if type(function) is FunctionType:
        return MethodType(_function(function), owner)
    if is_variable(owner) and method.__name__ in fetching.METHODS:
        return functools.partial(fetching.METHODS[method.__name__], owner)
    if method.__name__ == "split" and isinstance(owner, Tensor):
        return functools.partial(REPLACEMENTS[id(ops.split)], owner)
    if method.__name__ == "detach" and _is_state(owner):
        return functools.partial(Detached, owner)
    is_extend = type_of(owner) is list and method.__name__ == "extend"
    return functools.partial(extend, owner) if is_extend else method


def attribute(owner: Any, name: str) -> Any:
    """Returns what to take the attribute from, so that a property is rewritten too."""
    if name == "data" and _is_state(owner):
        return SimpleNamespace(data=Detached(owner))
    found = next((vars(base)[name] for base in type(owner).__mro__ if name in vars(base)), None)
    if type(found) is not property or not _is_users(found.fget) or thread.trace is None:
        return owner
    try:
        return SimpleNamespace(**{name: _function(found.fget)(owner)})
    except AttributeError:
        if not hasattr(type(owner), "__getattr__"):
            raise
        return SimpleNamespace(**{name: owner.__getattr__(name)})


class _Indexable:
    def __init__(self, look_up: Callable[[Any], Any]) -> None:
        self._look_up = look_up

    def __getitem__(self, key: Any) -> Any:
        return self._look_up(key)


def indexable(value: Any) -> Any:
    """Returns what to take an item from, so that a sequence takes a variable for its index."""
    if type_of(value) in (list, tuple, deque):
        return _Indexable(lambda key: pick(list(value), key) if is_variable(key) else value[key])
    if isinstance(value, Tensor) and not _is_users(type(value).__getitem__):
        return _Indexable(lambda key: value[fetching.as_tensors(key)])
    if _is_users(getattr(type(value), "__getitem__", None)):
        return _Indexable(callee(value.__getitem__))
    return value


def member(name: str, value: Any) -> Any:
    """Returns what a layer or a hook gives for an attribute, so that umiak calls rewritten code."""
    if name == "register_buffer":
        return functools.partial(_register_tensor, value)
    return callee(value) if name in ("forward", "_function") else value


def _register_tensor(register: Any, name: str, tensor: Any, *args: Any, **kwargs: Any) -> None:
    """A number is a plain attribute, even if it is unknown."""
    if type(tensor) is not Number:
        register(name, tensor, *args, **kwargs)


def _is_state(value: Any) -> bool:
    return type(value) is Detached or (is_variable(value) and value.name in current().state)


def _is_users(function: Any) -> bool:
    return type(function) is FunctionType and not is_library(function.__globals__.get("__name__"))


def _function(function: Any) -> Any:
    module = f"{function.__globals__.get('__name__')}."
    # The mark is a way to decide on sizes that Paddle shows as -1, which here are variables.
    is_marked = "_is_left_alone" in vars(function) and "shape" not in function.__code__.co_names
    if is_marked or any(module.startswith(f"{name}.") for name in _ignored_modules):
        return function
    return current().rewrite(function) if _is_users(function) else _rewrapped(function)


def _rewrapped(wrapper: FunctionType) -> FunctionType:
    """Returns what a library's decorator, as `no_grad`, makes of the rewritten function."""
    inner = vars(wrapper).get("__wrapped__")
    if inner is None or wrapper.__closure__ is None:
        return wrapper
    cells = (CellType(callee(inner)) if Cell(x).get() is inner else x for x in wrapper.__closure__)
    twin = FunctionType(
        wrapper.__code__, wrapper.__globals__, None, wrapper.__defaults__, (*cells,)
    )
    twin.__kwdefaults__ = wrapper.__kwdefaults__
    return twin


def _call_with_callees(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    def adapt(value: Any) -> Any:
        return callee(value) if type(value) in (FunctionType, MethodType) else value

    return function(*map(adapt, args), **{name: adapt(value) for name, value in kwargs.items()})


def _construct(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    made = kind.__new__(kind, *args, **kwargs)
    if isinstance(made, kind):
        callee(made.__init__)(*args, **kwargs)
    return made
