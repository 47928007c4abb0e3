"""The manual's figures are those of the results file."""

from statistics import geometric_mean

from benchmarks.harness.report import ratios_by_group, rounded_down
from benchmarks.steps import publish
from benchmarks.steps.record import Record


def test_the_page_holds_the_tables_of_the_results():
    record = Record.load(publish.RESULTS)
    page = publish.PAGE.read_text(encoding="utf-8")
    assert publish.filled_page(record) == page
    assert all(section in page for section in record.sections().values())


def test_the_readme_gives_each_groups_mean():
    groups = ratios_by_group(Record.load(publish.RESULTS).results, "cpu")
    readme = (publish.ROOT / "README.md").read_text(encoding="utf-8")
    for group in groups.keys() - {"static"}:
        assert f"| {rounded_down(geometric_mean(groups[group]))} |" in readme, group
