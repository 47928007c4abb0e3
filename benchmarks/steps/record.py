"""One run of the benchmark, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.harness import report
from benchmarks.harness.report import Fusion, Result
from benchmarks.steps.workloads import TRAFFIC


@dataclass
class Record:
    processor: str
    device: str
    threads: int
    versions: dict[str, str]
    rounds: int
    results: list[Result]
    bandwidth: float | None  # bytes a second

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Record":
        fields = json.loads(path.read_text(encoding="utf-8"))
        results = [
            Result(**{**each, "fusion": each["fusion"] and Fusion(**each["fusion"])})
            for each in fields["results"]
        ]
        return Record(**{**fields, "results": results})

    def sections(self) -> dict[str, str]:
        """Returns the parts of its report, as Markdown."""
        versions = ", ".join(map(" ".join, self.versions.items()))
        parts = {
            "setting": f"{self.processor}, {self.threads} threads; {versions}; "
            f"medians of {self.rounds} rounds.",
            "groups": report.by_group(self.results, self.device),
            "workloads": report.by_workload(self.results, list(self.versions)),
        }
        if any(result.fusion for result in self.results):
            parts["fusion"] = report.fusion_gains(self.results)
        if self.bandwidth:
            parts["bandwidth"] = report.against_bandwidth(self.results, TRAFFIC, self.bandwidth)
        return parts
