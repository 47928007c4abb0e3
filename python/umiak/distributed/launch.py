"""Runs a script on several ranks of this host: `umiak run -m paddle.distributed.launch`."""

import argparse
import os
import sys

from umiak import _core
from umiak._runtime.startup import replace_process
from umiak.distributed._launcher import gpu_list, job_command

__all__ = ["launch"]


def launch() -> None:
    """Carries out the command line, and does not return."""
    parser = argparse.ArgumentParser(
        prog="paddle.distributed.launch",
        description="For several hosts, use mpiexec or srun.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--nproc_per_node", type=int, help="by default one for each GPU, or else one"
    )
    parser.add_argument("--gpus", "--devices", help="a GPU for each rank, such as 0,1")
    parser.add_argument(
        "--log_dir", default="", help="keeps each rank's output, and shows rank 0's"
    )
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    gpus = gpu_list(args.gpus)
    count = (
        (len(gpus) or _core.gpu_count() or 1)
        if args.nproc_per_node is None
        else args.nproc_per_node
    )
    try:
        program = [args.script, *args.arguments]
        command, environment = job_command(count, program, gpus, args.log_dir)
    except (ValueError, RuntimeError) as error:
        sys.exit(str(error))
    os.environ.clear()
    os.environ.update(environment)
    replace_process(command)


if __name__ == "__main__":
    launch()
