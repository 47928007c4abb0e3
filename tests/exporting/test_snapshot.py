import importlib

import pytest

from umiak.jit._tracing.snapshot import Snapshot


@pytest.mark.parametrize(
    ("folder", "imports", "is_followed"),
    [("site-packages", "os", False), ("site-packages", "umiak.nn", True), ("src", "os", True)],
)
def test_a_snapshot_stops_at_installed_code_that_does_not_use_umiak(
    tmp_path, monkeypatch, folder, imports, is_followed
):
    name = f"notes_{folder[:3]}_{imports[0]}"
    (tmp_path / folder).mkdir()
    source = f"import {imports}\nseen = []\ndef note(x): seen.append(x)"
    (tmp_path / folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / folder)
    module = importlib.import_module(name)
    assert (id(module.seen) in Snapshot(note=module.note).objects) == is_followed
