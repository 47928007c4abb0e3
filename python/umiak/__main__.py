"""The `umiak` command."""

import os
import sys

from umiak import _alias, version

USAGE = """\
usage: umiak run SCRIPT [ARGUMENT ...]
       umiak run -m MODULE [ARGUMENT ...]
       umiak --version

Runs a Python program in which `import paddle` means umiak, in its child processes too."""


def main() -> int:
    """Carries out the command line and returns the exit status; `run` does not return."""
    match sys.argv[1:]:
        case ["-h" | "--help"] | ["run", "-h" | "--help"]:
            print(USAGE)
            return 0
        case ["--version"]:
            version.show()
            return 0
        case ["run", _, *_] if sys.flags.ignore_environment:
            print("umiak run: needs PYTHONPATH, which Python's -E and -I hide", file=sys.stderr)
            return 2
        case ["run", _, *_]:
            # The program replaces this process, so its argv, exit status, signals and tracebacks
            # are just what Python would give it.
            _alias.pass_to_children()
            os.execv(sys.executable, [sys.executable, *_interpreter_options(), *sys.argv[2:]])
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
