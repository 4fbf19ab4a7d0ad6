"""Continuous scheduling beside waves, on a backlog with dependencies, priorities and shared files."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import Bench, Json, Project
from .table import Table

WORKERS = 8


def invented_backlog() -> list[Json]:
    dice = random.Random(1)
    return [
        {
            "id": f"T-{number}",
            "title": f"Add feature {number}",
            "priority": dice.choice(["P0", "P1", "P1", "P2"]),
            "effort": dice.choice(["1h", "1h", "2h", "3h"]),
            "depends_on": [f"T-{other}" for other in dice.sample(range(number), min(number, dice.randint(0, 2)))],
            "file_paths": [f"src/module{module}.txt" for module in dice.sample(range(80), 2)],
        }
        for number in range(60)
    ]


def hours(ticket: Json) -> float:
    return float(ticket.get("effort_minutes", 60)) / 60


def overlap(one: Json, other: Json) -> bool:
    paths = [[path.rstrip("/") + "/" for path in ticket.get("paths", [])] for ticket in (one, other)]
    return any(a.startswith(b) or b.startswith(a) for a in paths[0] for b in paths[1])


def in_waves(tickets: list[Json]) -> list[list[Json]]:
    """Each wave takes the most urgent ready tickets that share no file."""
    waiting, waves = sorted(tickets, key=lambda ticket: (ticket["priority"], ticket["id"])), []
    while waiting:
        open_ids = {ticket["id"] for ticket in waiting}
        wave: list[Json] = []
        for ticket in waiting:
            is_ready = open_ids.isdisjoint(ticket.get("depends_on", []))
            if is_ready and len(wave) < WORKERS and not any(overlap(ticket, other) for other in wave):
                wave.append(ticket)
        waves.append(wave)
        waiting = [ticket for ticket in waiting if ticket not in wave]
    return waves


def wave_by_wave(waves: list[list[Json]]) -> list[Json]:
    """A backlog in which each ticket waits for the whole wave before its own."""
    return [
        {"id": ticket["id"], "title": ticket["title"], "depends_on": [other["id"] for other in earlier]}
        for earlier, wave in itertools.pairwise([[], *waves])
        for ticket in wave
    ]


def loaded(bench: Bench, backlog: Path | list[Json]) -> Project:
    project = Project(bench)
    agent = f'sleep $(cat "{bench.scratch}/$WOODWARD_TICKET"); echo done > "$WOODWARD_TICKET.done"'
    project.configure(agent, f'max_workers = {WORKERS}\nalways_in_scope = ["*.done"]')
    project.woodward("add", backlog if isinstance(backlog, Path) else project.backlog(backlog))
    return project


def waves(bench: Bench, table: Table) -> None:
    """A backlog whose agents sleep in proportion to effort, on 8 workers, beside running it in waves"""
    ours = [loaded(bench, bench.backlog or invented_backlog()) for _ in range(bench.rounds)]
    tickets = [record["ticket"] for record in ours[0].records() if record["event"] == "TICKET_ADDED"]
    for ticket in tickets:
        (bench.scratch / ticket["id"]).write_text(str(hours(ticket) * bench.hour))
    plan = in_waves(tickets)
    projects = [loaded(bench, wave_by_wave(plan)), *ours]

    def run(place: int, project: Project) -> float:
        # All mostly sleep, so they run side by side, but out of step, or they would wake at the same moments.
        time.sleep(bench.hour * place / len(projects))
        taken = project.woodward("run").seconds / bench.hour
        project.expect_commits(len(tickets))
        return taken

    with ThreadPoolExecutor(len(projects)) as pool:
        baseline, *taken = pool.map(run, itertools.count(), projects)
    source = f"`{bench.backlog.name}`" if bench.backlog else "a generated backlog"
    table.compare(f"{len(tickets)} tickets of {source}, hours of effort", [(own, baseline) for own in taken], 0.8)
    on_paper = sum(max(map(hours, wave)) for wave in plan)
    table.compare("The same beside waves on paper", [(own, on_paper) for own in taken])
