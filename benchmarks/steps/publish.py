"""Draws docs/speed.svg from results.json, and fills in the tables of docs/performance.md."""

import re
import subprocess
import sys

from benchmarks.harness.libraries import ROOT, provide_environment
from benchmarks.harness.report import rounded_down
from benchmarks.steps.record import Record

RESULTS = ROOT / "benchmarks" / "steps" / "results.json"
PAGE = ROOT / "docs" / "performance.md"
COLOURS = {"indexing": "C0", "sparse": "C1", "routing": "C2", "dense": "C7"}


def filled_page(record: Record) -> str:
    sections = record.sections()
    return re.sub(
        r"(?s)(<!-- results: (\w+) -->).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n\n{sections[found[2]]}\n\n{found[3]}",
        PAGE.read_text(encoding="utf-8"),
    )


def draw(record: Record) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "umiak", "font.size": 8})
    figure, axes = pyplot.subplots(figsize=(7, 6.5), layout="constrained")
    for group, colour in COLOURS.items():
        ratios = {r.name: r.ratio for r in record.results if r.group == group and r.ratio}
        lengths = [ratio - 1 for ratio in ratios.values()]
        bars = axes.barh(list(ratios), lengths, left=1, color=colour, label=group)
        axes.bar_label(bars, list(map(rounded_down, ratios.values())), padding=2)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20], map(str, ticks))
    axes.set(xlabel="the fastest peer's time over umiak's", xlim=(0.7, 40), ymargin=0.01)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(PAGE.with_name("speed.svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if sys.argv[1:] == ["--here"]:
        record = Record.load(RESULTS)
        draw(record)
        PAGE.write_text(filled_page(record), encoding="utf-8")
    else:
        subprocess.run([provide_environment("chart"), "-m", __spec__.name, "--here"], check=True)
