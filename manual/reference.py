"""The API reference as Markdown, from the signatures and docstrings of the umiak that is built."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import Any

import umiak
from manual import names, signatures
from umiak._paths.table import ABSENT

_INTRODUCTION = """\
# API reference

These are the names that umiak has, under Paddle's paths. Each is also `umiak.…`.

- A module that only repeats other modules' names is among the [other paths](paths.md).
- [Some names only import](absent.md), and raise when they are called. They have no entry.
- Functions of tensors also take [`out` and PyTorch's keywords](compatibility.md#different).

## Modules

"""
_ABSENT = "They can be imported, and raise `NotImplementedError` when they are called."


class Reference:
    """A page for each module that is the home of a function or class, and for `Tensor`."""

    def __init__(self) -> None:
        self.modules = names.modules()
        self.homes: dict[int, tuple[str, str]] = {}
        for path, module in self.modules.items():
            # Of two names for one thing, its own comes first.
            for name in sorted(module, key=lambda x: getattr(module[x], "__name__", x) != x):
                if callable(module[name]):
                    self.homes.setdefault(id(module[name]), (path, name))
        self.paths = sorted({path for path, _ in self.homes.values()} | {"paddle.Tensor"})

    def navigation(self) -> list[Any]:
        """Returns the pages as MkDocs lists them, with a group for each package."""
        groups: dict[str, list[Any]] = defaultdict(list)
        for path in sorted(self.paths, key=lambda path: ("._" in path, path)):
            package = ".".join(path.split(".")[:2])
            groups[package].append({path.removeprefix(f"{package}."): f"{path}.md"})
        modules = [{name: group} if group[1:] else _alone(group) for name, group in groups.items()]
        return ["api.md", "paths.md", "absent.md", {"Modules": modules}]

    def pages(self) -> dict[str, str]:
        """Returns the text of each page, by its file's name."""
        parts = {path: self._module(path) for path in self.paths if path in self.modules}
        parts |= {"paddle.Tensor": self._tensor(), "paths": self._paths(), "absent": _absent()}
        pages = {f"{name}.md": "\n\n".join(filter(None, part)) for name, part in parts.items()}
        return pages | {"api.md": _INTRODUCTION + "\n".join(map(self._row, self.paths))}

    def _row(self, path: str) -> str:
        listed = list(self.modules.get(path, ()))
        summary = re.split(r"(?<=\.)\s", _about(path))[0].replace("\n", " ")
        summary = summary or f"`{'`, `'.join(listed[:3])}`{', …' * (len(listed) > 3)}"
        return f"- [`{path}`]({path}.md): {summary}"

    def _module(self, path: str) -> Iterator[str]:
        if path == "paddle._C_ops":  # It would double most results of a search.
            yield "---\nsearch: {exclude: true}\n---"
        elif names.is_secondary(path.removeprefix("paddle.")):
            yield "---\nsearch: {boost: 0.3}\n---"
        yield from (_heading(1, path, path), _about(path))
        for name, value in self.modules[path].items():
            yield _heading(2, name, name)
            if value is umiak.Tensor:
                yield "See [`paddle.Tensor`](paddle.Tensor.md)."
            elif not inspect.isclass(value):
                yield from _entry(f"{path}.{name}", value)
            elif self.homes[id(value)] != (path, name):
                yield f"The same as {self._link(value)}."
            else:
                yield from _entry(f"{path}.{name}", value)
                yield from self._members(value, name, level=3)
        if lacks := ABSENT.get(path.removeprefix("paddle").lstrip(".")):
            yield from ("## Not implemented", _ABSENT, _lacks(lacks))

    def _tensor(self) -> Iterator[str]:
        yield from (_heading(1, "paddle.Tensor", "paddle.Tensor"), _about("paddle.Tensor"))
        yield "A method that is also a function of `paddle` shows the tensor as its first argument."
        yield from self._members(umiak.Tensor, "Tensor", level=2)

    def _members(self, kind: type, owner: str, level: int) -> Iterator[str]:
        members, bases = names.members(kind, set(self.homes))
        if bases:
            yield f"Derives from {' and '.join(map(self._link, bases))}."
        if values := [f"`{name}`" for name, value in members.items() if not _is_described(value)]:
            yield f"Attributes: {', '.join(values)}."
        if "forward" in members and not members["forward"].__doc__:  # The class has said it.
            yield signatures.as_html(f"{owner}.forward", members.pop("forward"))
        for name, value in members.items():
            # What overrides a base's member, and has nothing to add, is described there.
            is_news = value.__doc__ or not any(hasattr(base, name) for base in bases)
            if _is_described(value) and is_news:
                yield _heading(level, name if level == 2 else f".{name}", f"{owner}.{name}")
                yield from _entry(f"{owner}.{name}", value)

    def _link(self, value: Any) -> str:
        path, name = self.homes[id(value)]
        target = "paddle.Tensor.md" if value is umiak.Tensor else f"{path}.md#{name}"
        return f"[`{path}.{name}`]({target})"

    def _paths(self) -> Iterator[str]:
        yield "# Other paths"
        yield "Paddle has many paths to one name. These modules give the very objects of others."
        for path in sorted(self.modules.keys() - self.paths):
            if module := self.modules[path]:
                yield from (_heading(2, path, path), ", ".join(self._contents(module)))

    def _contents(self, module: dict[str, Any]) -> Iterator[str]:
        for path in self.paths:
            other = self.modules.get(path, {})
            if len(other) > 4 and all(module.get(x, self) is value for x, value in other.items()):
                module = {name: value for name, value in module.items() if name not in other}
                yield f"all of [`{path}`]({path}.md)"
        for name, value in module.items():
            target = self._link(value).partition("]")[2] if id(value) in self.homes else ""
            yield f"[`{name}`]{target}" if target else f"`{name}`"


def _alone(group: list[dict[str, str]]) -> dict[str, str]:
    (file,) = group[0].values()
    return {file.removesuffix(".md"): file}


def _about(path: str) -> str:
    found = umiak.Tensor if path == "paddle.Tensor" else import_module(f"umiak{path[6:]}")
    # All second paths have one docstring.
    return _text(found) if found is umiak.Tensor or hasattr(found, "__file__") else ""


def _text(value: Any) -> str:
    return re.sub(r"docs/(\w+)\.md", r"[\1](\1.md)", names.docstring(value))


def _heading(level: int, text: str, anchor: str) -> str:
    return f"{'#' * level} {text.replace('_', '&#95;')} {{#{anchor} .name}}"


def _is_described(value: Any) -> bool:
    return callable(value) or inspect.isdatadescriptor(value)


def _entry(name: str, value: Any) -> Iterator[str]:
    if name.startswith("paddle._C_ops.") and hasattr(value, "__nb_signature__"):
        yield signatures.block(escape(_text(value)))  # Its row of the schema.
        return
    if callable(value):
        yield signatures.as_html(name, value)
    if _is_described(value):
        yield _text(value)
    elif type(value) in (bool, int, float, type(None), umiak.dtype):
        yield f"`{value!r}`"
    else:  # Its value may be this machine's, as a folder is.
        yield f"A value of type `{type(value).__name__}`."


def _absent() -> Iterator[str]:
    yield from ("# Names that only import", f"umiak does not implement these. {_ABSENT}")
    for path in sorted(ABSENT):
        module = f"paddle.{path}".rstrip(".")
        yield from (_heading(2, module, module), _lacks(ABSENT[path]))


def _lacks(lacks: dict[str, str]) -> str:
    rows = (f"| `{'`, `'.join(found.split())}` | {lacking} |" for lacking, found in lacks.items())
    return "\n".join(["| Not implemented | umiak lacks |", "| --- | --- |", *rows])
