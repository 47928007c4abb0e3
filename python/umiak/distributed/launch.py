"""Runs a script on several ranks of this host: `umiak run -m paddle.distributed.launch`."""

import argparse
import os
import sys

from umiak import _core
from umiak._runtime.startup import replace_process
from umiak.distributed._launcher import ask_server, gpu_list, job_command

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
    parser.add_argument(
        "--worker_num", "--trainer_num", type=int, help="the ranks of a job with tables"
    )
    parser.add_argument("--server_num", type=int, help="the workers do the servers' work")
    parser.add_argument("--workers", "--trainers", type=_local_count, dest="worker_num")
    parser.add_argument("--servers", type=_local_count, dest="server_num")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    gpus = gpu_list(args.gpus)
    counts = {args.nproc_per_node, args.worker_num} - {None}
    if len(counts) > 1:
        parser.error("--nproc_per_node and --worker_num differ")
    count = counts.pop() if counts else len(gpus) or _core.gpu_count() or 1
    try:
        program = [args.script, *args.arguments]
        command, environment = job_command(count, program, gpus, args.log_dir)
        if args.server_num or args.worker_num:
            environment["TRAINING_ROLE"] = "TRAINER"
        if args.server_num:
            environment |= ask_server(program)
    except (ValueError, RuntimeError) as error:
        sys.exit(str(error))
    os.environ.clear()
    os.environ.update(environment)
    replace_process(command)


def _local_count(endpoints: str) -> int:
    hosts = [endpoint.partition(":")[0].strip() for endpoint in endpoints.split(",")]
    if others := set(hosts) - {"127.0.0.1", "localhost"}:
        raise argparse.ArgumentTypeError(f"for {min(others)}, use mpiexec or srun")
    return len(hosts)


if __name__ == "__main__":
    launch()
