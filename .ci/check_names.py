"""Checks that umiak has each name in a table of Paddle's: `check_names.py TABLE`."""

import csv
import pkgutil
import sys

import umiak


def exists(name: str) -> bool:
    try:
        pkgutil.resolve_name(name)
    except (AttributeError, ImportError):
        return False
    return True


def main(table: str) -> None:
    umiak.install_as_paddle()
    with open(table, encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    names = {name for row in rows for name in (row["name"], *row["aliases"].split(","))} - {"-"}
    missing = sorted(n for n in names if not exists(n))
    if missing:
        sys.exit("umiak lacks " + ", ".join(missing))
    print(f"umiak has all {len(names)} names")


if __name__ == "__main__":
    main(*sys.argv[1:])
