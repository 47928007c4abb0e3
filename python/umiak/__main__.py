"""The `umiak` command."""

import sys

from umiak import version
from umiak._alias import importer
from umiak._runtime.startup import replace_process

USAGE = """\
usage: umiak run SCRIPT [ARGUMENT ...]
       umiak run -m MODULE [ARGUMENT ...]
       umiak check PATH [PATH ...]
       umiak inspect MODEL
       umiak info
       umiak --version

run      runs a Python program in which `import paddle` means umiak, in its child processes too
check    reads Python files without running them, and lists the Paddle names that umiak lacks
inspect  prints an exported model's inputs, outputs, operators and size, and what umiak lacks
info     prints the version, instruction set, threads and backends, for a bug report"""


def main() -> int:
    """Carries out the command line and returns the exit status; `run` does not return."""
    match sys.argv[1:]:
        case ["-h" | "--help"] | ["run" | "check" | "inspect", "-h" | "--help"]:
            print(USAGE)
            return 0
        case ["--version"]:
            version.show()
            return 0
        case ["info"]:
            from umiak._cli.info import info

            return info()
        case ["check", _, *_]:
            from umiak._cli.check import check

            return check(sys.argv[2:])
        case ["inspect", model]:
            from umiak._cli.inspect import inspect

            return inspect(model)
        case ["run", _, *_] if sys.flags.ignore_environment:
            print("umiak run: needs PYTHONPATH, which Python's -E and -I hide", file=sys.stderr)
            return 2
        case ["run", _, *_]:
            # The program replaces this process, so its argv, exit status, signals and tracebacks
            # are just what Python would give it.
            importer.pass_to_children()
            replace_process([sys.executable, *_interpreter_options(), *sys.argv[2:]])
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
