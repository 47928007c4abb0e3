"""Signatures as text, of Python's functions and of the extension's two kinds."""

import enum
import inspect
import re
from html import escape
from typing import Any

# Beyond so many characters, each parameter gets a line.
_WIDTH = 76


def as_html(name: str, value: Any) -> str:
    """Returns a block with each way to call it. Types and defaults are set in italics."""
    blocks = []
    for parameters, result in _signatures(value):
        inside = ", ".join(map(_parameter, parameters))
        if len(_short(name + ", ".join(parameters))) > _WIDTH:
            inside = "".join(f"\n    {_parameter(text)}," for text in parameters) + "\n"
        returns = f"<i> → {escape(_short(result))}</i>" * bool(
            result and not inspect.isclass(value)
        )
        blocks.append(block(f"<b>{name}</b>({inside}){returns}"))
    return "\n".join(blocks)


def block(html: str) -> str:
    """Returns the frame of a signature around it."""
    return f'<div class="signature">{html}</div>'


def _parameter(text: str) -> str:
    name, rest = re.split(r"(?=[:=]|$)", text, maxsplit=1)
    return name + (f"<i>{escape(_short(rest))}</i>" if rest else "")


def _short(text: str) -> str:
    """Leaves out modules and addresses."""
    text = re.sub(r"\b(umiak|collections|typing|builtins|numpy)(\.[a-z_]\w*)*\.(?=\w)", "", text)
    return re.sub(r"<(?:function |class ')?([\w.]+)[^<>]*>", r"\1", text)


def _signatures(value: Any) -> list[tuple[list[str], str]]:
    """Returns the parameters and the result's type of each overload."""
    if isinstance(value, enum.EnumMeta):
        return []
    function = value.__init__ if inspect.isclass(value) else value
    if overloads := getattr(function, "__nb_signature__", None):
        return [_of_nanobind(text, defaults or ()) for text, _, defaults in overloads]
    try:
        signature = inspect.signature(value)
    except ValueError:  # A class of the extension that only it can make.
        return []
    parameters = list(signature.parameters.values())
    types = {parameter.name: parameter.annotation for parameter in parameters}
    result = signature.return_annotation
    if hasattr(value, "_types") and result is signature.empty:
        *given, result = value._types
        types |= zip((name for name in types if name != "name"), given, strict=False)
    texts, is_starred = [], False
    for parameter in parameters:
        if parameter.kind is parameter.KEYWORD_ONLY and not is_starred:
            texts.append("*")
        is_starred |= parameter.kind >= parameter.VAR_POSITIONAL
        if parameter.name != "self":
            texts.append(str(parameter.replace(annotation=_Text.of(types[parameter.name]))))
    return [(texts, "" if result is signature.empty else repr(_Text.of(result)))]


def _of_nanobind(text: str, defaults: tuple[Any, ...]) -> tuple[list[str], str]:
    """Its text has `\\0` for the first default, and so on."""
    text = re.sub(r"\\=?(\d+)", lambda match: repr(defaults[int(match[1])]), text)
    inside, _, result = text.partition("(")[2].rpartition(") -> ")
    # A comma inside brackets separates no parameters.
    parameters = re.split(r", (?![^\[]*\])", inside)
    return [x for x in parameters if x not in ("self", "")], result


class _Text(str):
    """An annotation that is shown without quotes."""

    __repr__ = str.__str__

    @classmethod
    def of(cls, annotation: Any) -> Any:
        if annotation is inspect.Parameter.empty:
            return annotation
        return cls(annotation if type(annotation) is str else inspect.formatannotation(annotation))
