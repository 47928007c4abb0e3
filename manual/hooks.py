"""Gives MkDocs the pages that do not lie in docs/: those at the top, and the API reference."""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from manual.reference import Reference

ROOT = Path(__file__).parent.parent
REFERENCE = Reference()


def on_config(config: MkDocsConfig) -> None:
    assert isinstance(config.nav, list)
    config.nav.insert(1, {"API": REFERENCE.navigation()})


def on_files(files: Files, config: MkDocsConfig) -> None:
    top = {path.name: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), ROOT / "LICENSE"]}
    top["LICENSE.txt"] = top.pop("LICENSE")
    for name, text in (top | REFERENCE.pages()).items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links are written for the repository. On the site, docs/ and the top are one folder."""
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown).replace("](LICENSE)", "](LICENSE.txt)")
