"""The extension's public functions."""

from umiak._core import fft, functional, geometric, linalg, ops, signal

PREFIXES = {
    ops: "",
    functional: "functional.",
    linalg: "linalg.",
    fft: "fft.",
    signal: "signal.",
    geometric: "geometric.",
}
# By their names in the op table.
PUBLIC = {
    prefix + name: getattr(module, name)
    for module, prefix in PREFIXES.items()
    for name in module.__all__
}
