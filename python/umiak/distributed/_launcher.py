"""Starting a job's processes on this host, with MPI's own launcher."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence


def job_command(
    count: int, program: Sequence[str], gpus: Sequence[str] = (), log_dir: str = ""
) -> list[str]:
    """Returns the command that runs Python with the arguments `program` on `count` ranks."""
    if count < 1 or (gpus and len(gpus) != count):
        raise ValueError(f"distributed: cannot start {count} ranks on the GPUs {list(gpus)}")
    # The `mpich` wheel puts its launcher beside Python.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if (mpiexec := shutil.which("mpiexec", path=folders)) is None:
        raise RuntimeError(
            "distributed: there is no mpiexec; try `pip install 'umiak[distributed]'`"
        )
    # mpiexec would take a lone ":" among the program's arguments for its own.
    arguments = [f"={argument}" for argument in (str(count), ",".join(gpus), log_dir, *program)]
    supervisor = os.path.join(os.path.dirname(__file__), "_supervisor.py")
    return [mpiexec, "-n", str(count), sys.executable, "-I", "-S", supervisor, *arguments]


def gpu_list(gpus: str | None) -> list[str]:
    """Returns the entries of a list such as "0,1"."""
    return [gpu.strip() for gpu in (gpus or "").split(",") if gpu.strip()]
