"""The `umiak` command."""

import os
import sys

from umiak import version
from umiak._alias import importer
from umiak._runtime.startup import replace_process

USAGE = """\
usage: umiak run [--report] SCRIPT [ARGUMENT ...]
       umiak run [--report] -m MODULE [ARGUMENT ...]
       umiak alias [paddlepaddle[-gpu][==VERSION]]
       umiak unalias
       umiak check [--all] PATH [PATH ...]
       umiak inspect MODEL
       umiak info
       umiak --version

run      runs a Python program in which `import paddle` means umiak, in its child processes too
         --report lists what the run asked for and umiak lacked, even where it went on
alias    makes `import paddle` mean umiak in this whole environment, and pip count it as Paddle
unalias  undoes that
check    reads a folder, or a script and what it imports, and lists what umiak lacks, and when
         --all lists also what the code guards against
inspect  prints an exported model's inputs, outputs, operators and size, and what umiak lacks
info     prints the version, instruction set, threads and backends, for a bug report"""


def main() -> int:
    """Carries out the command line and returns the exit status; `run` does not return."""
    match sys.argv[1:]:
        case ["-h" | "--help"] | ["run" | "alias" | "check" | "inspect", "-h" | "--help"]:
            print(USAGE)
            return 0
        case ["--version"]:
            version.show()
            return 0
        case ["info"]:
            from umiak._cli.info import info

            return info()
        case ["alias", *requirement] if len(requirement) <= 1:
            from umiak._alias.stand_in import alias

            return alias(*requirement)
        case ["unalias"]:
            from umiak._alias.stand_in import unalias

            return unalias()
        case ["check", *words] if paths := [word for word in words if word != "--all"]:
            from umiak._cli.check import check

            return check(paths, lists_guarded="--all" in words)
        case ["inspect", model]:
            from umiak._cli.inspect import inspect

            return inspect(model)
        case ["run", _, *_] if sys.flags.ignore_environment:
            print("umiak run: needs PYTHONPATH, which Python's -E and -I hide", file=sys.stderr)
            return 2
        case ["run", "--report", *program] | ["run", *program] if program[:1] not in (
            [],
            ["--report"],
        ):
            if sys.argv[2] == "--report":
                os.environ["UMIAK_REPORT"] = str(os.getpid())
            # The program replaces this process, so its argv, exit status, signals and tracebacks
            # are just what Python would give it.
            importer.pass_to_children()
            replace_process([sys.executable, *_interpreter_options(), *program])
    print(USAGE, file=sys.stderr)
    return 2


def _interpreter_options() -> list[str]:
    """Returns the options before `-m umiak`, such as `-u`."""
    options = sys.orig_argv[1 : -len(sys.argv)]
    if options and options[-1].startswith("-") and options[-1].endswith("m"):
        options[-1] = options[-1][:-1]
    return [option for option in options if option != "-"]


if __name__ == "__main__":
    sys.exit(main())
