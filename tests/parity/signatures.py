"""What a library's public names accept, and which of their arguments a call gives."""

import contextlib
import functools
import importlib
import inspect
import numbers

MODULES = """
    Tensor amp amp.debugging audio audio.backends audio.datasets audio.features audio.functional
    autograd callbacks device device.cuda distribution fft geometric incubate incubate.nn io jit
    linalg metric nn nn.functional nn.initializer nn.utils optimizer optimizer.lr regularizer signal
    sparse sparse.nn sparse.nn.functional static static.nn text utils vision vision.datasets
    vision.models vision.ops vision.transforms
"""
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def resolve(library, path):
    """The object at a dotted path, or None."""
    parts = filter(None, path.split("."))
    return functools.reduce(lambda owner, name: getattr(owner, name, None), parts, library)


def plain(default):
    """A default in a form that compares between libraries."""
    if default is inspect.Parameter.empty:
        return "required"
    if isinstance(default, list | tuple):
        return [plain(item) for item in default]
    return default if isinstance(default, numbers.Number | str | None) else "object"


def describe(function):
    """Returns (name, default, is positional) for each parameter; None if there is no signature."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        ("*", "required", True)
        if p.kind in VARIADIC
        else (p.name, plain(p.default), p.kind is not p.KEYWORD_ONLY)
        for p in parameters
    ]


def public_signatures(library):
    """Returns the signatures by module and name. A layer's `forward` is under "Name.forward"."""
    found = {}
    for path in ("", *MODULES.split()):
        with contextlib.suppress(ImportError):  # Paddle does not import all of them itself.
            importlib.import_module(f"{library.__name__}.{path}")
        module = resolve(library, path)
        listed = getattr(module, "__all__", None) or dir(module or object)
        found[path] = {}
        for name in (name for name in listed if not name.startswith("_")):
            value = getattr(module, name, None)
            found[path][name] = describe(value) if callable(value) else None
            if isinstance(value, type) and issubclass(value, library.nn.Layer):
                found[path][f"{name}.forward"] = describe(value.forward)[1:]
    return found


@contextlib.contextmanager
def arguments_given(library, path):
    """Gives a set, which collects the arguments that calls of `path` give other than by default."""
    given = set()

    def watch(function):
        signature = inspect.signature(function)

        def watched(*args, **kwargs):
            with contextlib.suppress(TypeError):
                for name, value in signature.bind(*args, **kwargs).arguments.items():
                    default = plain(signature.parameters[name].default)
                    if plain(value) != default or default == "object":
                        given.add(name)
            return function(*args, **kwargs)

        return watched

    home, _, name = path.rpartition(".")
    target = resolve(library, path)
    if library.__name__ != "umiak" or target is None:
        spots = []
    elif isinstance(target, type):
        spots = [(target, method) for method in ("__init__", "forward") if hasattr(target, method)]
    else:
        spots = [(resolve(library, home), name), (library.Tensor, name)]
    with contextlib.ExitStack() as stack:
        for owner, attribute in spots:
            if callable(original := getattr(owner, attribute, None)):
                stack.callback(setattr, owner, attribute, original)
                setattr(owner, attribute, functools.wraps(original)(watch(original)))
        yield given
