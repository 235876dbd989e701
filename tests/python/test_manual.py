"""The manual's excerpts, options and links are the product's own."""

import os
import re
import shlex
import subprocess

import pytest
from conftest import ROOT

from bwprobe import _executable

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ["diagnose", "record", "compare", "snapshot", "replay", "gallery", "device"]


def output_of(*arguments):
    command = [_executable.EXECUTABLE, *arguments]
    environment = {**os.environ, "COLUMNS": "120"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def on_one_line(text):
    return " ".join(text.split())


def excerpts():
    pattern = re.compile(r"<!-- bwprobe (.*?) -->\n```\n(.*?)```", re.DOTALL)
    return [found for page in PAGES for found in pattern.findall(page.read_text())]


@pytest.mark.parametrize(("command", "excerpt"), excerpts(), ids=lambda text: text[-30:])
def test_an_excerpt_is_what_its_command_prints(command, excerpt):
    printed = on_one_line(output_of(*shlex.split(command)))
    for line in excerpt.splitlines():
        assert line.startswith("$ ") or on_one_line(line) in printed


def test_each_command_has_the_options_that_the_manual_gives_it():
    helps = {command: output_of(command, "--help") for command in COMMANDS}
    checked = 0
    for page in PAGES:
        text = page.read_text().replace("\\\n", "")
        for command, rest in re.findall(rf"bwprobe ({'|'.join(COMMANDS)}) ([^`|#\n]*)", text):
            for option in re.findall(r"(?<= )--?[a-zA-Z][a-z-]*", f" {rest} ".split(" -- ")[0]):
                assert re.search(rf"{option}\b", helps[command]), (page.name, command, option)
                checked += 1
    assert checked > 40


def test_the_manual_has_every_option_and_finding():
    manual = "".join(page.read_text() for page in PAGES)
    for command in COMMANDS:
        options = set(re.findall(r"^  (--[a-z-]+)", output_of(command, "--help"), re.MULTILINE))
        assert [option for option in options if option not in manual] == []
    for finding in re.findall(r"^[a-z-]+", output_of("explain"), re.MULTILINE):
        assert f"(findings/{finding}.md)" in (ROOT / "docs/findings.md").read_text()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_and_path_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", *(ROOT / "docs/findings").iterdir()]:
        text = page.read_text()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)(?:#([^)]*))?\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_of(target), (page.name, path, anchor)
        for path in re.findall(r"[ `]((?:tests|benchmarks|examples)/[\w./-]*\w)[ `\n]", text):
            assert (ROOT / path).exists(), (page.name, path)
