"""The public functions of tensors, whether C++ or composed in Python."""

import umiak

PREFIXES = {
    umiak: "",
    umiak.nn.functional: "functional.",
    umiak.linalg: "linalg.",
    umiak.fft: "fft.",
    umiak.signal: "signal.",
    umiak.geometric: "geometric.",
}
# By their names in the op table.
PUBLIC = {
    prefix + name: function
    for module, prefix in PREFIXES.items()
    for name in dir(module)
    if type(function := getattr(module, name)) is type(umiak.add)
}
