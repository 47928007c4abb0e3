"""What `from paddle import *` gives."""

from collections.abc import Collection

# Paddle leaves these out, so they must not take the place of a program's own names.
_LEFT_OUT = """
    XPUPlace acosh_ add_ asin_ asinh_ atan2_ atanh_ ceil_ cosh_ erfinv_ exp_ floor_ fmax_ fmin_
    get_device get_num_threads install_as_paddle int inverse is_compiled_with_cinn
    is_compiled_with_cuda is_compiled_with_custom_device is_compiled_with_rocm is_compiled_with_xpu
    log1p_ logical_xor_ long maximum_ minimum_ norm not_equal_ put_along_axis_ reciprocal_ rsqrt_
    set_device set_num_threads short sigmoid sigmoid_ sign_ sqrt_ version
"""


def star_names(names: Collection[str], submodules: Collection[str]) -> list[str]:
    """Returns those of the package's names that are exported."""
    hidden = {*submodules, *_LEFT_OUT.split()}
    return [name for name in names if not name.startswith("_") and name not in hidden]
