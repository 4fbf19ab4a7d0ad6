"""Whole runs with real processes and git, beside a shell loop."""

import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import Bench, Project, Usage, expect, tickets
from .table import Table

INSTANT = 'echo "$WOODWARD_TICKET" > "$WOODWARD_TICKET.txt"'


def loop(project: Project, count: int, *commands: str) -> Usage:
    return project.bench.run([Path(__file__).with_name("loop.sh"), count, *commands], project.root)


def instant(bench: Bench, table: Table, files: int, target: float) -> None:
    pairs = []
    for _ in range(bench.rounds):
        ours, theirs = Project(bench, files), Project(bench, files)
        ours.configure(INSTANT, "max_workers = 4")
        pairs.append((ours.woodward("run", ours.backlog(tickets(bench.tickets))), loop(theirs, bench.tickets, INSTANT)))
        ours.expect_commits(bench.tickets)
        theirs.expect_commits(bench.tickets)
    table.compare(
        f"{bench.tickets} instant tickets on {files:,} files, seconds",
        [(a.seconds, b.seconds) for a, b in pairs],
        at_most=target,
    )
    table.compare("The same, CPU seconds", [(a.cpu, b.cpu) for a, b in pairs])


def small(bench: Bench, table: Table) -> None:
    """Instant tickets on 100 files, beside the shell loop"""
    instant(bench, table, 100, 1.0)


def large(bench: Bench, table: Table) -> None:
    """Instant tickets on 5,000 files, beside the shell loop"""
    instant(bench, table, 5000, 0.5)


def chain(bench: Bench, table: Table) -> None:
    """From one agent's exit to the next one's start in a chain of 30, beside the loop's time for a ticket"""
    pairs, backlog = [], tickets(30)
    for earlier, later in itertools.pairwise(backlog):
        later["depends_on"] = [earlier["id"]]
    for _ in range(bench.rounds):
        project = Project(bench)
        stamps = project.notes / "stamps"
        project.configure(f"date +%s.%N >> {stamps}; {INSTANT}; date +%s.%N >> {stamps}")
        project.woodward("run", project.backlog(backlog))
        project.expect_commits(len(backlog))
        times = [float(line) for line in stamps.read_text().split()]
        gaps = [start - end for end, start in zip(times[1::2], times[2::2], strict=False)]
        per_ticket = loop(Project(bench), len(backlog), INSTANT).seconds / len(backlog)
        pairs.append((1000 * statistics.median(gaps), 1000 * per_ticket))
    table.compare("Hand-off in a chain, ms", pairs, at_most=2)


def checks(bench: Bench, table: Table) -> None:
    """40 tickets, a check of 2 s and one ticket that never passes, beside checking one after another"""
    agent = f'{INSTANT}; [ "$WOODWARD_TICKET" != T-20 ] || echo bad > T-20.txt'
    check = "sleep 2; ! grep -qs bad T-20.txt"
    serial, seconds = Project(bench), []
    # The loop mostly sleeps, so it runs once, meanwhile.
    with ThreadPoolExecutor() as pool:
        baseline = pool.submit(loop, serial, 40, agent, check)
        for _ in range(bench.rounds):
            project = Project(bench)
            passed = project.notes / "passed"
            project.configure(agent, f'checks = ["{check} && git rev-parse HEAD^{{tree}} >> {passed}"]')
            seconds.append(project.woodward("run", project.backlog(tickets(40)), code=3).seconds)
            project.expect_commits(39)
            visited = project.git("log", "--walk-reflogs", "--format=%T", "main").split()[:-1]
            expect(set(visited) <= set(passed.read_text().split()), "the target moved to a tree that had not passed")
    serial.expect_commits(39)
    pairs = [(ours, baseline.result().seconds) for ours in seconds]
    table.compare("40 tickets, a check of 2 s, one bad, seconds", pairs, at_most=0.25)
