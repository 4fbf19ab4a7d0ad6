"""Runs at the end of each test file in a trial, and writes down where the tests would find the project's modules."""

import importlib.util
import os


def locate(folder: str) -> None:
    with open(os.path.join(folder, "modules"), encoding="utf-8") as modules:
        names = modules.read().split()
    with open(os.path.join(folder, "found"), "a", encoding="utf-8") as found:
        for name in names:
            try:
                spec = importlib.util.find_spec(name)
            except (ImportError, ValueError):
                spec = None
            found.write(name + " " + os.path.realpath(spec.origin if spec and spec.origin else os.devnull) + "\n")
    raise ImportError("Woodward's trial has its answer, so the tests need not run")
