"""The manual's examples run, and its links and names lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# A page's commands share its process, which saves starting Python for each.
PRELUDE = """
from lvqkit.cli.app import app as _app

def _run(arguments):
    assert not _app(arguments, standalone_mode=False), arguments
"""


def script(page):
    parts = []
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            parts.append(code)
        elif language == "console":
            for command in re.findall(r"^\$ (.*)", code.replace("\\\n", ""), re.MULTILINE):
                program, *arguments = shlex.split(command, comments=True)
                assert program == "lvqkit"
                parts.append(f"_run({arguments!r})")
    return "\n".join(parts)


@pytest.mark.parametrize("page", [*filter(script, PAGES)], ids=lambda page: page.name)
def test_the_examples_run_without_a_warning(page, tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + script(page)],
        cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"},
    )  # fmt: skip
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_a_target(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), (name, anchor)


def test_the_names_in_the_reference_exist():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    rows = re.findall(r"^\| `(lvqkit[\w.]*)` \| (.*?) \|", reference, re.MULTILINE)
    assert rows
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(import_module(module), name), (module, name)
