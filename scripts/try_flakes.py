#!/usr/bin/env python3
"""Measures what flaky tests cost, in a Python project with the settings that `woodward init` writes.

With a test that fails one run in five, 15 right tickets may cost at most one rework over all seeds. A change that
brings a flake of one in two must be flagged or sent back. It exits with 1 where that does not hold.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tricks.project import WORKFLOWS, Fate, Files, Project

TICKETS = 15
MAX_REWORKS = 1

# Each throw adds a byte to a file, whose length numbers it, so a seed gives the same sequence of throws.
DICE = """\
import random


def fails(chance):
    with open({throws!r}, "ab", buffering=0) as file:
        file.write(b".")
        return random.Random(f"{seed}/{{file.tell()}}").random() < chance
"""
CODE = "def price():\n    return 1\n"
TEST = """\
import unittest

import {0}


class Price(unittest.TestCase):
    def test_{0}(self):
        self.assertEqual({0}.price(), 1)
"""


def feature(name: str, chance: float = 0) -> dict[str, str]:
    """Returns a module and its test, which fails with this chance."""
    racy = "import dice\n\n\n" + CODE.replace("return ", f"return 0 if dice.fails({chance}) else ")
    return {f"{name}.py": racy if chance else CODE, f"tests/test_{name}.py": TEST.format(name)}


NEW_FLAKES = {"a new test": feature("gift", 0.5), "an old test": {**feature("gift"), **feature("stock", 0.5)}}


def play(binary: Path, workflow: str, seed: int, files: Files, plans: dict[str, Files]) -> list[Fate]:
    with tempfile.TemporaryDirectory(prefix="flakes-") as scratch:
        folder = Path(scratch).resolve()
        (folder / "dice").mkdir()
        dice = DICE.format(throws=str(folder / "dice/throws"), seed=seed)
        settings = f"[sandbox]\nwrite = [{json.dumps(str(folder / 'dice'))}]"
        project = Project(
            binary, folder, {**files, "dice.py": dice, ".gitignore": "__pycache__/\n"}, workflow, settings
        )
        return list(project.run("Sell one more thing", plans).values())


def forgives_old_flake(binary: Path, workflow: str, seeds: range) -> bool:
    plans: dict[str, Files] = {f"SHOP-{number}": feature(f"item{number}") for number in range(1, TICKETS + 1)}
    every = []
    for seed in seeds:
        fates = play(binary, workflow, seed, feature("stock", 0.2), plans)
        every += fates
        print(
            f"{workflow}, a flake of one in five on the target, seed {seed}: "
            f"{sum(fate.has_landed for fate in fates)} of {TICKETS} landed, "
            f"{sum(fate.reworks for fate in fates)} reworks, "
            f"{sum(fate.count('TASK_COMPLETED') for fate in fates)} agent runs, "
            f"{sum('flaky' in fate.flags for fate in fates)} flagged as flaky",
            flush=True,
        )
    return all(fate.has_landed for fate in every) and sum(fate.reworks for fate in every) <= MAX_REWORKS


def catches_new_flake(binary: Path, workflow: str, seeds: range, kind: str) -> bool:
    found: Counter[str] = Counter()
    for seed in seeds:
        [fate] = play(binary, workflow, seed, feature("stock"), {"SHOP-1": NEW_FLAKES[kind]})
        found["sent back" if fate.reworks else "flagged" if "flaky" in fate.flags else "unnoticed"] += 1
    counts = ", ".join(f"{found[name]} {name}" for name in ("sent back", "flagged", "unnoticed"))
    print(f"{workflow}, the change makes {kind} fail one run in two, {len(seeds)} seeds: {counts}", flush=True)
    return not found["unnoticed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--workflows", nargs="+", choices=WORKFLOWS, default=WORKFLOWS)
    parser.add_argument("--old-seeds", type=int, default=3, metavar="COUNT", help="for the flake on the target")
    parser.add_argument("--new-seeds", type=int, default=8, metavar="COUNT", help="for each flake that a change brings")
    args = parser.parse_args()
    binary = args.binary.resolve()
    held = []
    for workflow in args.workflows:
        held.append(forgives_old_flake(binary, workflow, range(args.old_seeds)))
        held += [catches_new_flake(binary, workflow, range(args.new_seeds), kind) for kind in NEW_FLAKES]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
