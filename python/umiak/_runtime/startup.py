"""Loads the compiled core, with OpenMP's settings and the default number of threads."""

import gc
import os

from umiak._runtime.cpu_quota import cpu_quota

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# By default an idle OpenMP thread spins for milliseconds. Beside other busy processes it then takes
# the time that its team needs, and examples/word2vec.py runs several times slower.
_SPIN_COUNT = "3000"

_CORES = os.sched_getaffinity(0)
# Threads beyond a quota use it up early, and then the whole team is stopped until the next period.
USABLE_CORES = min(len(_CORES), cpu_quota() or len(_CORES))

_unset = "GOMP_SPINCOUNT" not in os.environ and "OMP_WAIT_POLICY" not in os.environ
if _unset:
    os.environ["GOMP_SPINCOUNT"] = _SPIN_COUNT
_collects = gc.isenabled()
gc.disable()  # The core makes thousands of objects, and no garbage.
try:
    from umiak._core import ops
finally:
    if _collects:
        gc.enable()
    if _unset:
        del os.environ["GOMP_SPINCOUNT"]  # Other programs and libraries keep their own default.

if not os.environ.get("OMP_NUM_THREADS") and ops.get_num_threads() > USABLE_CORES:
    ops.set_num_threads(USABLE_CORES)

_ACTING_FLAGS = "FLAGS_check_nan_inf", "FLAGS_cublas_allow_tf32", "FLAGS_cudnn_allow_tf32"
if _given := {x: os.environ[x] for x in _ACTING_FLAGS if os.environ.get(x)}:
    from umiak._runtime.flags import set_flags

    set_flags(_given)


def replace_process(command: list[str]) -> "NoReturn":
    """Becomes `command`, on all the cores that this process began with."""
    os.sched_setaffinity(0, _CORES)  # Under OMP_PROC_BIND, loading OpenMP left this thread one.
    os.execv(command[0], command)
