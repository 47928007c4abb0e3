"""Exporting a layer or a function."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from umiak import _core
from umiak._core import Scope
from umiak._runtime.nests import leaves
from umiak.jit._arguments import Arguments, as_spec
from umiak.jit._recording import Recording, record
from umiak.jit._static_function import StaticFunction
from umiak.jit._translated import TranslatedLayer
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec
from umiak.static._model_files import FORWARD, Export, PathLike, checked_prefix, write_exports
from umiak.static._model_tables import TableOptions

CALLER = "jit.save"


@dataclass
class _Configs:
    output_spec: Sequence[int] | None = None
    input_names_after_prune: Sequence[str] | None = None
    skip_forward: bool = False
    combine_params: bool = False
    separate_parameters: bool = False
    incremental: bool = False
    table_dtype: Any = None
    # These change no result. Hooks always run, as in Paddle, no op has extra attributes, and all
    # inputs stay whether or not anything is pruned.
    with_hook: bool = False
    clip_extra: bool = True
    skip_prune_program: bool = False


def save(
    layer: Layer | Callable[..., Any],
    path: PathLike,
    input_spec: Sequence[Any] | None = None,
    **configs: Any,
) -> None:
    """Writes what a layer or function computes in eval mode to `path`.json and `path`.pdiparams.

    `input_spec` has an InputSpec or an example for each tensor that it takes, and other arguments
    as they are. A layer's further `to_static` methods go to `path`.METHOD.json and so on. With
    FLAGS_enable_pir_api off, a program is a .pdmodel.

    The rows of HashEmbeddings go to the folder `path`.pdrows, as `table_dtype` if that is given,
    which may be "int8". With `incremental`, only those are written that differ from the last
    export's. If a table is sharded, all of its ranks call this.
    """
    if unknown := sorted(set(configs) - {field.name for field in fields(_Configs)}):
        raise ValueError(f"{CALLER}: there is no config {unknown[0]!r}")
    options, prefix = _Configs(**configs), checked_prefix(CALLER, path)
    if not callable(layer):
        raise TypeError(f"{CALLER}: needs a Layer or a function, got {type(layer).__name__}")
    if not isinstance(input_spec, list | tuple | None):
        raise TypeError(f"{CALLER}: input_spec must be a list, got {type(input_spec).__name__}")
    if options.separate_parameters:
        raise NotImplementedError(f"{CALLER}: writes the parameters to one file")
    if isinstance(layer, TranslatedLayer):
        if options.output_spec or options.input_names_after_prune or options.skip_forward:
            raise NotImplementedError(f"{CALLER}: writes a loaded model only as a whole")
        if options.incremental or options.table_dtype is not None:
            raise NotImplementedError(f"{CALLER}: writes a loaded model's tables only as they are")
        return layer._save(prefix, input_spec)

    functions = _functions_of(layer, options.skip_forward)
    if list(functions) != [FORWARD] and input_spec is not None:
        raise ValueError(f"{CALLER}: with to_static methods besides forward, give each its specs")
    if list(functions) != [FORWARD] and options.combine_params:
        raise NotImplementedError(f"{CALLER}: writes a file of parameters for each method")
    methods = {name: _export(function, input_spec, options) for name, function in functions.items()}
    write_exports(CALLER, prefix, methods, TableOptions(options.incremental, options.table_dtype))


def _functions_of(layer: Callable[..., Any], skip_forward: bool) -> dict[str, Callable[..., Any]]:
    """Returns what there is to save, by the name of its method."""
    if not isinstance(layer, Layer):
        return {FORWARD: layer}
    functions: dict[str, Callable[..., Any]] = {} if skip_forward else {FORWARD: layer}
    for name in dir(type(layer)):
        member = vars(layer).get(name, getattr(type(layer), name))
        if name != FORWARD and isinstance(member, StaticFunction):
            functions[name] = getattr(layer, name)
    if not functions:
        raise ValueError(f"{CALLER}: skip_forward leaves no to_static method to save")
    return functions


def _export(
    function: Callable[..., Any], input_spec: Sequence[Any] | None, options: _Configs
) -> Export:
    arguments, kept = _arguments_for(function, input_spec)
    recording = record(CALLER, function, arguments)
    if not recording.fetches:
        raise ValueError(f"{CALLER}: the function returns no tensor")
    if options.input_names_after_prune is not None:
        kept = list(options.input_names_after_prune)
    if missing := [name for name in kept or () if name not in recording.feeds]:
        raise ValueError(f"{CALLER}: there is no input {missing[0]!r} among {recording.feeds}")
    program, parameters, tables = _core.write_pir(
        CALLER,
        recording.program.clone(for_test=True)._handle,
        [name for name in recording.feeds if kept is None or name in kept],
        _chosen(recording, options.output_spec),
        Scope(),
        [tensor.name for tensor in recording.named],
        recording.named,
        list(recording.updates),
        list(recording.updates.values()),
    )
    for tensor, change in recording.changed.items():
        if tensor.name in parameters:
            raise NotImplementedError(
                f"{CALLER}: each call changes {change}; "
                "keep the state in buffers, or pass it in and return it"
            )
    if recording.refusal is not None:
        raise recording.refusal
    return program, parameters, tables


def _arguments_for(
    function: Callable[..., Any], input_spec: Sequence[Any] | None
) -> tuple[Arguments, list[str] | None]:
    """Returns what to call the function with, and the names of the inputs to keep if not all."""
    method = function.forward if isinstance(function, Layer) else function
    # A decorator may lie around to_static.
    static = inspect.unwrap(method, stop=lambda each: isinstance(each, StaticFunction))
    if isinstance(static, StaticFunction) and inspect.ismethod(method):
        static = static.__get__(method.__self__)
    known = static._arguments() if isinstance(static, StaticFunction) else None
    if input_spec is None:
        return (as_spec(known) if known else ([], {})), None
    # As in Paddle, specs may pick out by name some of those that to_static was given.
    given, stated = _names_in(input_spec), _names_in(known)
    if known and len(given) < len(stated) and None not in given and set(given) <= set(stated):
        return as_spec(known), [name for name in given if name]
    return (as_spec(input_spec), {}), None


def _names_in(nest: Any) -> list[str | None]:
    return [leaf.name for leaf in leaves(as_spec(nest)) if isinstance(leaf, InputSpec)]


def _chosen(recording: Recording, output_spec: Sequence[Any] | None) -> list[str]:
    fetches = recording.fetches
    if output_spec is None:
        return fetches
    if not all(isinstance(item, int) for item in output_spec) and len(output_spec) == len(fetches):
        return fetches
    if not output_spec or any(
        not isinstance(item, int) or not -len(fetches) <= item < len(fetches)
        for item in output_spec
    ):
        raise ValueError(f"{CALLER}: output_spec must list positions among {len(fetches)} outputs")
    return [fetches[position] for position in output_spec]
