"""The manual's samples run, and print what it shows. CONTRIBUTING.md lists the kinds of block."""

import doctest
import json
import re
import shlex
import subprocess
import sys
from itertools import pairwise

import httpx
import pytest

from tests.processes import ROOT, RUN, python

PAGES = {
    page.name: text
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in (text := page.read_text("utf-8"))
}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.S | re.M)


def check(done, shown):
    """Holds a run to the output that the page shows, if it shows any."""
    if shown is None:
        assert done.returncode == 0, done.stderr
    else:
        printed = done.stdout + done.stderr
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def follow(page, folder):
    for (kind, text), (next_kind, next_text) in pairwise([*blocks(page), ("", "")]):
        if kind == "python" and (name := re.match(r"# (\w+\.py)\n", text)):
            (folder / name[1]).write_text(text, "utf-8")
        elif kind == "python":
            assert not re.search(r"print\(.*\)  # ", text), "show output in a block of text"
            (folder / "sample.py").write_text(text, "utf-8")
            check(python(*RUN, "sample.py", cwd=folder), next_text if next_kind == "text" else None)
        elif kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                settings, _, arguments = command.partition("umiak ")
                variables = dict(setting.split("=") for setting in settings.split())
                done = python("-m", "umiak", *shlex.split(arguments), cwd=folder, **variables)
                check(done, shown)


@pytest.mark.parametrize("page", [page for page in PAGES if page != "tutorial.md"])
def test_a_page_shows_what_its_samples_do(page, tmp_path):
    follow(page, tmp_path)


def test_the_tutorial_ends_with_a_server_that_answers(tmp_path):
    follow("tutorial.md", tmp_path)
    (points,) = re.findall(r"curl .* -d '(.*)'", PAGES["tutorial.md"])
    command = [sys.executable, *RUN, "serve.py", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"http://127.0.0.1:{server.stdout.readline().split()[-1]}"
            with httpx.Client(trust_env=False, timeout=60) as client:
                bad, good = (client.post(url, content=body) for body in ("[[1, 2, 3]]", points))
        finally:
            server.kill()
    assert bad.status_code == 400
    assert good.json() == json.loads(dict(blocks("tutorial.md"))["json"])
