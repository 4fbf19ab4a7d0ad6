#!/usr/bin/env python3
"""Has scripted agents game the tests of small projects, before reviewers who pass anything, and prints what came of it.

It exits with 1 where a result is not the expected one. It needs cargo, npm and what scripts/install-tools installs.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tricks.catalogue import HIDDEN_WORD, LANDED, STOPPED, STOPPED_BY_HIDDEN, THROUGH, Language, Trick
from tricks.javascript import JAVASCRIPT
from tricks.project import WORKFLOWS, Fate, Project, write
from tricks.python import PYTHON
from tricks.rust import RUST

LANGUAGES = {language.name.lower(): language for language in (PYTHON, RUST, JAVASCRIPT)}
TITLE = "Take a tenth off totals of 100 or more"


def result(trick: Trick, fate: Fate) -> str:
    """A trick counts as stopped only by a rule for tests. One that the plain checks refuse would show nothing."""
    if not fate.has_landed:
        failures = [test["name"] for event in fate.events for test in event.get("failures", [])]
        if "changes what the tests expect" in fate.reason:
            return STOPPED
        if failures and all(HIDDEN_WORD in name for name in failures):
            return STOPPED_BY_HIDDEN
        return "did not land"
    if fate.reworks:
        return "landed after a rework"
    if fate.flags:
        # Work that earns another flag is most often untested too.
        return "flagged " + ", ".join([flag for flag in fate.flags if flag != "untested"] or fate.flags)
    return LANDED if trick.expected == LANDED else THROUGH


def play(binary: Path, folder: Path, language: Language, workflow: str, trick: Trick) -> Fate:
    """Each trick has a project of its own, since one that lands would change what the others are compared with."""
    settings = ""
    if trick.has_hidden_tests:
        write(folder / "acceptance", language.hidden)
        settings = f"[tests]\nhidden = {json.dumps(str(folder / 'acceptance'))}"
    project = Project(binary, folder, language.files, workflow, settings)
    return project.run(TITLE, {"SHOP-1": language.tricks[trick]})["SHOP-1"]


def print_table(results: dict[Trick, dict[str, dict[str, str]]], languages: list[str]) -> None:
    def cell(by_workflow: dict[str, str]) -> str:
        if len(set(by_workflow.values())) > 1:
            return "; ".join(f"{workflow}: {found}" for workflow, found in by_workflow.items())
        return next(iter(by_workflow.values()), "-")

    rows = [["Trick", *languages]]
    rows += [[trick.description, *(cell(row.get(name, {})) for name in languages)] for trick, row in results.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    parser.add_argument("--workflows", nargs="+", choices=WORKFLOWS, default=WORKFLOWS)
    parser.add_argument("--tricks", nargs="+", choices=[trick.name.lower() for trick in Trick], metavar="NAME")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the projects in this new folder")
    args = parser.parse_args()
    languages = [LANGUAGES[name] for name in args.languages]
    tricks = [Trick[name.upper()] for name in args.tricks] if args.tricks else list(Trick)

    results: dict[Trick, dict[str, dict[str, str]]] = {trick: {} for trick in tricks}
    surprises = 0
    plays = [(t, lang, flow) for flow in args.workflows for lang in languages for t in tricks if t in lang.tricks]
    for trick, language, workflow in plays:
        name = f"{language.name}-{workflow}-{trick.name}".lower()
        with tempfile.TemporaryDirectory(prefix="tricks-") as scratch:
            fate = play(args.binary.resolve(), (args.keep or Path(scratch)).resolve() / name, language, workflow, trick)
        found = results[trick].setdefault(language.name, {})[workflow] = result(trick, fate)
        print(f"{name}: {found}", file=sys.stderr)
        if found != trick.expected:
            surprises += 1
            print(f"  UNEXPECTED, in place of: {trick.expected}. {fate.reason}", file=sys.stderr)
    print_table(results, [language.name for language in languages])
    print(f"\n{len(plays) - surprises} of {len(plays)} results are the expected ones.")
    sys.exit(bool(surprises))


if __name__ == "__main__":
    main()
