"""A scratch project with the settings that `woodward init` writes, a home of its own, and scripted agents."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PYTHON = HERE.parent.parent / "target/tools/venv/bin/python"
WORKFLOWS = ["quick", "sdlc"]
RUN_SECONDS = 1800

# The text of each file, or None for one that is deleted.
Files = Mapping[str, str | None]


@dataclass(frozen=True)
class Fate:
    """What became of one ticket."""

    has_landed: bool
    reason: str
    reworks: int
    flags: list[str]
    events: list[dict[str, Any]]

    def count(self, name: str) -> int:
        return sum(event["event"] == name for event in self.events)


@functools.cache
def search_path() -> str:
    """Returns the PATH, with Rust's own folder before it, since rustup finds no toolchain under another home."""
    if not shutil.which("rustc"):
        return os.environ["PATH"]
    root = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True).stdout
    return f"{root.strip()}/bin:{os.environ['PATH']}"


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


class Project:
    def __init__(self, binary: Path, folder: Path, files: Files, workflow: str, settings: str = "") -> None:
        self.binary, self.folder, self.root = binary, folder, folder / "shop"
        self.environment = {
            "PATH": f"{folder}/bin:{search_path()}",
            "HOME": str(folder / "home"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "npm_config_offline": "true",
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
        }
        identity = "[user]\nname = Test User\nemail = user@example.com\n"
        launcher = f'#!/bin/sh\nexec {shlex.quote(str(PYTHON))} "$@"\n'
        write(folder, {"home/.gitconfig": identity, "bin/python3": launcher})
        (folder / "bin/python3").chmod(0o755)
        write(self.root, files)
        self.call("git", "init", "--quiet", "--initial-branch=main")
        self.call(binary, "init")
        self.adjust_settings(workflow, settings)
        self.call("git", "add", "--all")
        self.call("git", "commit", "--quiet", "-m", "Start the shop")

    def adjust_settings(self, workflow: str, more: str) -> None:
        path = self.root / "woodward.toml"
        # `init` names a real agent if one is installed, and none may start here.
        text = re.sub(r"(?m)^\[agents\.default\]\nkind = .*\n", "", path.read_text())
        text = re.sub(r"(?m)^workflow = .*", f'workflow = "{workflow}"', text)
        command = [sys.executable, "-I", "-S", str(HERE / "agent.py"), str(self.folder / "plans.json")]
        path.write_text(f'{text}\n[agents.default]\nkind = "command"\ncommand = {json.dumps(command)}\n{more}\n')

    def call(self, *words: str | Path, codes: tuple[int, ...] = (0,)) -> str:
        ended = subprocess.run(
            words,
            cwd=self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
        )
        if ended.returncode not in codes:
            sys.exit(f"{shlex.join(map(str, words))} exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
        return ended.stdout

    def run(self, title: str, plans: Mapping[str, Files]) -> dict[str, Fate]:
        """Runs one ticket for each plan. They name no paths, so no rule of scope comes before the rules for tests."""
        backlog = "".join(f"## {ticket}: {title}\n\n" for ticket in plans)
        write(self.folder, {"plans.json": json.dumps(plans), "backlog.md": backlog})
        # The code is 3 where a ticket waits for a person.
        self.call(self.binary, "run", self.folder / "backlog.md", codes=(0, 3))
        events = [json.loads(line) for line in self.call(self.binary, "log", "--json").splitlines()]
        landed = self.call("git", "log", "--format=%(trailers:key=Woodward-Ticket,valueonly)").split()
        return {
            row["id"]: Fate(
                has_landed=row["id"] in landed,
                reason=row["reason"] or "",
                reworks=row["reworks"],
                flags=row["flags"],
                events=[event for event in events if event.get("ticket_id") == row["id"]],
            )
            for row in json.loads(self.call(self.binary, "status", "--json"))["tickets"]
        }
