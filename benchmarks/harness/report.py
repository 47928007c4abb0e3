"""Measurements as Markdown."""

import math
from dataclasses import dataclass, field
from statistics import geometric_mean

# By device and group: the target for the geometric mean of its ratios, and the floor for each.
TARGETS = {
    "cpu": {
        "indexing": (4.0, 1.3),
        "sparse": (4.5, 1.7),
        "routing": (2.3, 1.4),
        "dense": (1.3, 1.0),
        "models": (1.0, 1.0),
        "static": (2.0, 2.0),
        "overhead": (1.8, 1.0),
    },
    "gpu": {
        "indexing": (1.2, 0.0),
        "sparse": (2.0, 0.0),
        "dense": (0.9, 0.0),
        "overhead": (0.0, 0.0),
    },
}
EAGER = "umiak, eager"


@dataclass
class Fusion:
    """umiak's unfused form of a marked or static step, and the memory that each form takes."""

    eager_seconds: float
    eager_bytes: int
    fused_bytes: int
    target: float


@dataclass
class Result:
    name: str
    group: str
    costs: dict[str, float]
    in_bytes: bool = False
    dissenters: list[str] = field(default_factory=list)
    peaks: dict[str, int] = field(default_factory=dict)  # bytes on a GPU
    fusion: Fusion | None = None

    @property
    def ratio(self) -> float | None:
        """The best peer's cost over umiak's."""
        peers = [cost for library, cost in self.costs.items() if library != "umiak"]
        return min(peers) / self.costs["umiak"] if peers and "umiak" in self.costs else None

    def cell(self, library: str) -> str:
        if library not in self.costs:
            return ""
        return with_unit(self.costs[library], self.in_bytes) + " †" * (library in self.dissenters)


def with_unit(cost: float, in_bytes: bool = False) -> str:
    units = {"MiB": 2**20} if in_bytes else {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}
    unit = next((u for u, size in units.items() if cost < 999.5 * size), list(units)[-1])
    return f"{cost / units[unit]:.3g} {unit}"


def table(head: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *rows))


def rounded_down(ratio: float) -> str:
    return f"{math.floor(100 * ratio) / 100:.2f}"


def rounded_up(ratio: float) -> str:
    """For a ratio of costs, where less is better."""
    return f"{math.ceil(100 * ratio) / 100:.2f}"


def against(ratio: float | None, target: float) -> str:
    if ratio is None:
        return ""
    return rounded_down(ratio) + " (short)" * (ratio < target)


def by_workload(results: list[Result], libraries: list[str]) -> str:
    rows = [[r.name, *map(r.cell, libraries), against(r.ratio, 0)] for r in results]
    head = ["workload", *libraries, "ratio"]
    if any(result.peaks for result in results):
        head += [f"{library}'s peak" for library in libraries]
        for row, result in zip(rows, results, strict=True):
            row += [f"{result.peaks[library] / 2**20:.1f} MiB" for library in libraries]
    note = "\n\n† Its result differs from the reference's, which is NumPy's if NumPy ran."
    return table(head, rows) + note * any(result.dissenters for result in results)


def ratios_by_group(results: list[Result], device: str) -> dict[str, list[float]]:
    groups = {g: [r.ratio for r in results if r.group == g and r.ratio] for g in TARGETS[device]}
    return {group: ratios for group, ratios in groups.items() if ratios}


def by_group(results: list[Result], device: str) -> str:
    rows = [
        [group, str(len(ratios)), rounded_down(geometric_mean(ratios)), rounded_down(min(ratios))]
        for group, ratios in ratios_by_group(results, device).items()
    ]
    return table(["group", "workloads", "geometric mean", "lowest"], rows)


def fusion_gains(results: list[Result]) -> str:
    rows = [
        [
            r.name,
            with_unit(fusion.eager_seconds),
            r.cell("umiak"),
            rounded_down(fusion.eager_seconds / r.costs["umiak"]),
            f"{fusion.eager_bytes / 2**20:.0f}, {fusion.fused_bytes / 2**20:.0f}",
        ]
        for r in results
        if (fusion := r.fusion)
    ]
    return table(["umiak alone", "eager", "fused", "ratio", "MiB of the two"], rows)


def shortfalls(results: list[Result], device: str) -> str:
    """Returns a table of the ratios that lie below their targets."""
    targets = TARGETS[device]
    found = [
        (f"the group {group}", geometric_mean(ratios), targets[group][0])
        for group, ratios in ratios_by_group(results, device).items()
    ]
    found += [
        (r.name, r.ratio, targets[r.group][1]) for r in results if r.ratio and r.group in targets
    ]
    found += [
        (f"{r.name}, over eager", fusion.eager_seconds / r.costs["umiak"], fusion.target)
        for r in results
        if (fusion := r.fusion)
    ]
    rows = [
        [name, rounded_down(ratio), str(target)] for name, ratio, target in found if ratio < target
    ]
    return table(["short of its target", "ratio", "target"], rows)


def against_bandwidth(results: list[Result], traffic: dict[str, int], bandwidth: float) -> str:
    """Returns a table of how near the kernels that memory bounds come to a copy's rate."""
    rates = {r.name: traffic[r.name] / r.costs["umiak"] for r in results if r.name in traffic}
    rows = [
        [name, f"{traffic[name] / 1e6:.0f}", f"{rate / 1e9:.1f}", f"{int(100 * rate / bandwidth)}%"]
        for name, rate in rates.items()
    ]
    return table(["kernel", "MB", "GB/s", f"share of {bandwidth / 1e9:.1f} GB/s"], rows)
