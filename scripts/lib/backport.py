"""Fits libraries to the C++ runtime of GCC 8: `backport.py COMPILER FOLDER LIBRARY...`.

conda-forge's libraries run on glibc 2.28, but call a few functions that libstdc++ and libgcc gained
later. FOLDER gets copies that ask for those by name alone, and a library of backports.cpp, which
has them. A whole second libstdc++ would mix its locales with those of the system's.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

# The latest versions of symbols that manylinux_2_28 allows.
LATEST = {"CXXABI": [1, 3, 11], "GCC": [7, 0, 0], "GLIBCXX": [3, 4, 24]}
SOURCE = Path(__file__).with_name("backports.cpp")
SUPPLEMENT = "libumiak_backports.so"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def is_too_new(version: str) -> bool:
    match = re.fullmatch(r"([A-Z]+)_([\d.]+)", version)
    if not match or match[1] not in LATEST:
        return False
    return [int(part) for part in match[2].split(".")] > LATEST[match[1]]


def drop_new_versions(library: Path) -> set[str]:
    """Returns the symbols that had one."""
    with library.open("r+b") as file:
        elf = ELFFile(file)
        needs, versions = map(elf.get_section_by_name, (".gnu.version_r", ".gnu.version"))
        edits, dropped, names = {}, set(), set()
        need_at = needs["sh_offset"]
        for need, entries in needs.iter_versions():
            entries, at = list(entries), need_at + need["vn_aux"]
            old = next(entry for entry in entries if not is_too_new(entry.name))
            for entry in entries:
                if is_too_new(entry.name):
                    # The entry stays in its list, and asks for an old version once more.
                    dropped.add(entry["vna_other"])
                    edits[at] = struct.pack("<I", old["vna_hash"])
                    edits[at + 8] = struct.pack("<I", old["vna_name"])
                at += entry["vna_next"]
            need_at += need["vn_next"]

        symbols = elf.get_section_by_name(".dynsym")
        for index, (version,) in enumerate(struct.iter_unpack("<H", versions.data())):
            if version in dropped:
                names.add(symbols.get_symbol(index).name)
                edits[versions["sh_offset"] + 2 * index] = struct.pack("<H", 1)  # any version
        for at, data in edits.items():
            file.seek(at)
            file.write(data)
    return names


def main(compiler: str, folder: str, *libraries: str) -> None:
    missing: set[str] = set()
    for library in libraries:
        copy = Path(folder, Path(library).name)
        run(compiler.removesuffix("g++") + "strip", "--strip-debug", library, "-o", copy)
        if names := drop_new_versions(copy):
            run("patchelf", "--add-needed", SUPPLEMENT, copy)
            missing |= names
    # libgcc.a comes first for its arithmetic.
    flags = ["-std=c++20", "-O2", "-fPIC", "-shared", "-lgcc", f"-Wl,-soname,{SUPPLEMENT}"]
    run(compiler, SOURCE, *flags, "-o", Path(folder, SUPPLEMENT))
    with Path(folder, SUPPLEMENT).open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        missing -= {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
    if missing:
        sys.exit(f"{SOURCE} lacks {', '.join(sorted(missing))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
