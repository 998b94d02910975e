"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from ccreport.data import csv_bytes
from ccreport.demo import wilms
from ccreport.stats.catalogue import CATALOGUE
from tools import write_keys

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
# The other pages' examples are run by the tests of their own subjects.
RUN = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in (
            "tutorial",
            "designs",
            "follow-up",
            "matched",
            "centres",
            "markers",
            "imputations",
            "absolute-risk",
            "risks",
            "scores",
            "tails",
            "report",
            "planning",
            "reference",
            "performance",
        )
    ),
]


@pytest.mark.parametrize("page", RUN)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, people in wilms.inputs()[0].items():
        Path(name).write_bytes(csv_bytes(people))
    shutil.copy(TOP / "fixtures" / "infert.csv", tmp_path)
    shutil.copy(TOP / "fixtures" / "reference" / "pima_imputed.csv", tmp_path)
    namespace, ran = {}, 0
    for language, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", (TOP / page).read_text(), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(code, namespace)
            ran += 1
        for program, *words in (
            shlex.split(line, comments=True)
            for line in code.replace("\\\n", "").splitlines()
            if language == "sh"
        ):
            if program == "ccreport":
                finished = CliRunner().invoke(main, words, catch_exceptions=False)
                assert finished.exit_code == 0, (words, finished.output)
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readmes_tables_name_real_commands_and_flags():
    rows = "".join(re.findall(r"^\|.*\n", (TOP / "README.md").read_text(), re.MULTILINE))
    spans = re.findall(r"`(?:ccreport ([\w-]+)|(?=--))([^`]*)`", rows)
    assert len(spans) > 20
    for command, words in spans:
        flags = {flag for option in main.commands[command or "validate"].params for flag in option.opts}
        assert set(re.findall(r"--[\w-]+", words)) <= flags, (command, words)


def test_the_table_of_keys_is_the_catalogues():
    text = write_keys.REFERENCE.read_text()
    assert write_keys.HEADER in text
    assert write_keys.rewritten(text) == text, "Run python tools/write_keys.py"


def test_the_reference_names_every_verb_key_and_option():
    text = "".join(
        (TOP / "docs" / name).read_text()
        for name in ("reference.md", "designs.md", "tutorial.md", "risks.md")
    )
    commands = [name for name, command in main.commands.items() if not command.hidden]
    flags = [option.opts[0] for option in main.commands["validate"].params[1:]]
    assert [
        name for name in (*cc.__all__, *cc.stats.__all__, *CATALOGUE, *commands, *flags) if name not in text
    ] == []
