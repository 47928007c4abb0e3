"""Starting a job's processes on this host, with MPI's own launcher."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence

from umiak._runtime.startup import USABLE_CORES

# Under these, mpiexec would spread the ranks over a scheduler's hosts, and start even this host's
# through the scheduler: Slurm, PBS, LSF, Grid Engine, LoadLeveler or Cobalt. The ranks get them.
_SCHEDULERS = ("SLURM_", "PBS_", "LSB_", "LSF_", "SGE_", "PE_", "LOADL_", "COBALT_")
# These choose hosts or the way to them, or give the launcher itself a seat in an outer job.
_OUTER_JOB = (
    *("HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER", "HYDRA_RMK", "HYDRA_HOST_FILE", "I_MPI_HYDRA_BOOTSTRAP"),
    *("OMPI_MCA_plm", "OMPI_MCA_ras", "PRTE_MCA_plm", "PRTE_MCA_ras"),
    *("PMI_", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_"),
)
# The file in which a server notes the folder that it would load, and that folder for the workers.
WARM_START_NOTE, WARM_START = "UMIAK_WARM_START_NOTE", "UMIAK_WARM_START"


def ask_server(program: Sequence[str]) -> dict[str, str]:
    """Runs a program in the role of a server as far as `run_server`, and returns what its workers
    need in their environment. A folder to start from is named only in that role."""
    with tempfile.NamedTemporaryFile() as note:
        role = {"TRAINING_ROLE": "PSERVER", WARM_START_NOTE: note.name}
        environment = _environment(1) | {"PADDLE_TRAINERS_NUM": "1"} | role
        if status := subprocess.call([sys.executable, *program], env=environment):
            raise RuntimeError(f"umiak: in the role of a server, {program[0]} ended with {status}")
        return {WARM_START: os.fsdecode(note.read())}


def job_command(
    count: int,
    program: Sequence[str],
    gpus: Sequence[str] = (),
    log_dir: str = "",
    scratch: str = "",
) -> tuple[list[str], dict[str, str]]:
    """Returns the command and the environment that run Python with the arguments `program` on
    `count` ranks. If this process ends first, they end too, and remove the folder `scratch`."""
    if count < 1 or (gpus and len(gpus) != count):
        raise ValueError(f"distributed: cannot start {count} ranks on the GPUs {list(gpus)}")
    # The `mpich` wheel puts its launcher beside Python.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if (mpiexec := shutil.which("mpiexec", path=folders)) is None:
        raise RuntimeError(
            "distributed: there is no mpiexec; try `pip install 'umiak[distributed]'`"
        )
    settings = (str(count), ",".join(gpus), log_dir, str(os.getpid()), scratch)
    # mpiexec would take a lone ":" among the program's arguments for its own.
    arguments = [f"={argument}" for argument in (*settings, *program)]
    supervisor = os.path.join(os.path.dirname(__file__), "_supervisor.py")
    command = [mpiexec, "-n", str(count), sys.executable, "-I", "-S", supervisor, *arguments]
    return command, _environment(count)


def _environment(count: int) -> dict[str, str]:
    environment = {
        f"UMIAK_HIDDEN_{name}" if name.startswith(_SCHEDULERS) else name: value
        for name, value in os.environ.items()
        if not name.startswith(_OUTER_JOB)
    }
    if not environment.get("OMP_NUM_THREADS"):
        environment["OMP_NUM_THREADS"] = str(max(USABLE_CORES // count, 1))
    # Open MPI would bind a rank and all its threads to one core, and refuse more ranks than cores.
    environment.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
    environment.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    return environment


def gpu_list(gpus: str | None) -> list[str]:
    """Returns the entries of a list such as "0,1"."""
    return [gpu.strip() for gpu in (gpus or "").split(",") if gpu.strip()]
