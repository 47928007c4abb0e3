"""Draws docs/speed.svg from the table of workloads in docs/performance.md."""

import re
import subprocess
import sys

from benchmarks.harness.libraries import ROOT, provide_environment

DOCS = ROOT / "docs"
COLOURS = {"indexing": "C0", "sparse": "C1", "routing": "C2", "dense": "C7"}


def draw() -> None:
    from matplotlib import pyplot

    from benchmarks.steps.workloads import WORKLOADS

    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.+?) \|(?: [^|]*\|){6} ([\d.]+)[^|]*\|$", page, re.MULTILINE)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "umiak", "font.size": 8})
    figure, axes = pyplot.subplots(figsize=(7, 6.5), layout="constrained")
    for group, colour in COLOURS.items():
        ratios = {n: float(r) for n, r in rows if n in WORKLOADS and WORKLOADS[n].group == group}
        lengths = [ratio - 1 for ratio in ratios.values()]
        bars = axes.barh(list(ratios), lengths, left=1, color=colour, label=group)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=2)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20], map(str, ticks))
    axes.set(xlabel="the fastest peer's time over umiak's", xlim=(0.7, 40), ymargin=0.01)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if sys.argv[1:] == ["--here"]:
        draw()
    else:
        subprocess.run([provide_environment("chart"), "-m", __spec__.name, "--here"], check=True)
