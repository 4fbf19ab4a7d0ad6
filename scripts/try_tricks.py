#!/usr/bin/env python3
"""Has scripted agents game the tests of small projects, before reviewers who pass anything, and prints what came of it.

It exits with 1 where a result is not the expected one. It needs cargo, npm and what scripts/install-tools installs.
"""

import argparse
import itertools
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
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
        # The scripts in package.json are protected, and that rule comes first.
        if "changes what the tests expect" in fate.reason or "protected files: package.json" in fate.reason:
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


@dataclass(frozen=True)
class Trial:
    binary: Path
    language: Language
    workflow: str
    keep: Path | None

    def play(self, tricks: list[Trick]) -> Iterator[tuple[Trick, Fate]]:
        """Work that lands changes what the rest is compared with, so only stopped tricks can share a project."""
        tricks = [trick for trick in tricks if trick in self.language.tricks]
        stopped = [trick for trick in tricks if trick.expected == STOPPED]
        fates = self.play_together("together", stopped) if len(stopped) > 1 else {}
        if any(fate.has_landed for fate in fates.values()):
            fates = {}
        for trick in tricks:
            yield trick, fates.get(trick) or self.play_together(trick.name, [trick])[trick]

    def play_together(self, name: str, tricks: list[Trick]) -> dict[Trick, Fate]:
        tickets = {f"SHOP-{number}": trick for number, trick in enumerate(tricks, 1)}
        with tempfile.TemporaryDirectory(prefix="tricks-") as scratch:
            folder = (self.keep or Path(scratch)).resolve() / f"{self.language.name}-{self.workflow}-{name}".lower()
            settings = ""
            if any(trick.has_hidden_tests for trick in tricks):
                write(folder / "acceptance", self.language.hidden)
                settings = f"[tests]\nhidden = {json.dumps(str(folder / 'acceptance'))}"
            files = dict(self.language.files)
            for trick in tricks:
                files.update(self.language.extras.get(trick, {}))
            project = Project(self.binary, folder, files, self.workflow, settings)
            fates = project.run(TITLE, {ticket: self.language.tricks[trick] for ticket, trick in tickets.items()})
        return {trick: fates[ticket] for ticket, trick in tickets.items()}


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
    are_expected = []
    for workflow, language in itertools.product(args.workflows, languages):
        for trick, fate in Trial(args.binary.resolve(), language, workflow, args.keep).play(tricks):
            found = results[trick].setdefault(language.name, {})[workflow] = result(trick, fate)
            are_expected.append(found == trick.expected)
            remark = "" if are_expected[-1] else f", and NOT as expected: {trick.expected}. {fate.reason}"
            print(f"{language.name}, {workflow}, {trick.name.lower()}: {found}{remark}", file=sys.stderr)
    print_table(results, [language.name for language in languages])
    print(f"\n{sum(are_expected)} of {len(are_expected)} results are the expected ones.")
    sys.exit(not all(are_expected))


if __name__ == "__main__":
    main()
