"""Each fault strikes while a batch of tickets is in flight and one agent is held at its work."""

import asyncio
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import nats
from project import Project, Record
from rights import LOG, publish_ticket
from stack import NATS_NODES, wait_for


def time_of(record: Record) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()


class Work:
    def __init__(self, project: Project, batch: int) -> None:
        self.project = project
        [self.held] = project.add(project.new_ids("HELD", 1))
        self.worker, self.host = project.wait_for_agent(self.held)
        before = len(project.log)
        self.batch = project.add(project.new_ids("LOAD", batch))
        project.wait_for_record("TICKET_LANDED", before)
        self.struck_after, self.struck_at = len(project.log), time.time()

    def seconds_until(self, record: Record) -> float:
        return time_of(record) - self.struck_at

    def finish_undisturbed(self) -> None:
        """Every agent that was at work goes on, and none is started twice."""
        project, tickets = self.project, [self.held, *self.batch]
        project.release([self.held], self.host)
        project.wait_until_landed(tickets)
        assert project.author_of(self.held) == self.worker
        runs = project.agent_runs()
        assert all(runs[ticket] == 1 for ticket in tickets), runs


def wait_for_takeover(work: Work, old_leader: str, fault: str) -> None:
    started = work.project.wait_for_record("COORDINATOR_STARTED", work.struck_after)
    seconds = work.seconds_until(started)
    work.project.figures[f"takeover after {fault}"] = f"{seconds:.1f} s"
    assert started["host"] != old_leader, started


def wait_until_ready(project: Project, coordinator: str) -> None:
    probe = ["curl", "-fsS", "http://127.0.0.1:7171/readyz"]
    wait_for(f"{coordinator} to be ready", lambda: project.stack.exec(coordinator, *probe, check=False).returncode == 0)


def the_leader_is_killed(project: Project, batch: int) -> None:
    work, leader = Work(project, batch), project.leader()
    project.stack.docker("kill", leader)
    wait_for_takeover(work, leader, "a kill")
    project.stack.docker("start", leader)
    work.finish_undisturbed()
    wait_until_ready(project, leader)


def the_leader_is_frozen_and_thawed(project: Project, batch: int) -> None:
    work, leader = Work(project, batch), project.leader()
    project.stack.docker("pause", leader)
    wait_for_takeover(work, leader, "a freeze")
    # It wakes to a log and a target that have moved on.
    project.release([work.held], work.host)
    project.wait_until_landed([work.held])
    project.stack.docker("unpause", leader)
    work.finish_undisturbed()
    wait_until_ready(project, leader)
    assert project.leader() != leader


def node_that_leads_the_log(project: Project) -> str:
    report = project.stack.exec("nats1", "wget", "-q", "-O", "-", "http://127.0.0.1:8222/jsz?streams=true")
    accounts = json.loads(report.stdout)["account_details"]
    streams = {stream["name"]: stream for account in accounts for stream in account.get("stream_detail", [])}
    return streams[LOG]["cluster"]["leader"]


def a_nats_node_is_killed(project: Project, batch: int) -> None:
    node = node_that_leads_the_log(project)
    work = Work(project, batch)
    project.stack.docker("kill", node)
    work.finish_undisturbed()
    pause = longest_pause(project.log[work.struck_after - 1 :])
    project.figures["longest pause after a NATS node's death"] = f"{pause:.1f} s"
    project.stack.docker("start", node)
    wait_until_caught_up(project, node)


def longest_pause(records: list[Record]) -> float:
    return max(time_of(later) - time_of(earlier) for earlier, later in itertools.pairwise(records))


def wait_until_caught_up(project: Project, node: str) -> None:
    probe = ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8222/healthz"]
    wait_for(f"{node} to catch up", lambda: project.stack.exec(node, *probe, check=False).returncode == 0)


def the_quorum_is_lost(project: Project, batch: int) -> None:
    stack = project.stack
    survivor = node_that_leads_the_log(project)
    lost = [node for node in NATS_NODES if node != survivor]
    work = Work(project, batch)
    stack.docker("kill", *lost)
    project.release([work.held], work.host)

    wait_for("`status` to say why", lambda: "no quorum" in project.woodward("status", check=False).stderr)
    # A landing that was in the log before the loss may have ended since.
    tip, length = project.git("rev-parse", "main"), len(project.log)
    wait_for("the agent to finish", lambda: f"{work.held} {work.worker}" in project.notes("finished", work.host))
    added, published = late = project.new_ids("LATE", 2)
    with ThreadPoolExecutor() as beside:
        publishing = beside.submit(asyncio.run, publish_ticket(stack, project.ticket(published), survivor, seconds=3))
        refused = project.submit([project.ticket(added)], check=False)
    assert refused.returncode == 1 and "no quorum" in refused.stderr, refused
    assert isinstance(publishing.exception(), nats.errors.Error), publishing.exception()
    assert (project.git("rev-parse", "main"), len(project.log)) == (tip, length)
    assert work.held not in project.git("log", "--format=%s", "main")

    healed_at = time.time()
    stack.docker("start", *lost)
    # A record that was made as the quorum went arrives now, with its old time.
    landings = wait_for(
        "a landing", lambda: [at for at in map(time_of, project.records("TICKET_LANDED", length)) if at > healed_at]
    )
    project.figures["first landing after the quorum's return"] = f"{landings[0] - healed_at:.1f} s"
    work.finish_undisturbed()
    # What was not acknowledged may or may not have been kept, so its sender tries again.
    project.wait_until_landed(project.add(late))


def a_host_is_cut_off_and_another_joins(project: Project, batch: int) -> None:
    stack = project.stack
    work = Work(project, batch)
    stack.cut_off(work.host)
    stack.up("--no-deps", "--no-recreate", "--scale", "host=4", "host")
    successor, other_host = project.wait_for_agent(work.held, work.struck_after)
    spawned = project.wait_for_record("WORKER_SPAWNED", worker_id=successor)
    project.figures["a cut-off host's ticket goes on elsewhere after"] = f"{work.seconds_until(spawned):.1f} s"
    assert other_host != work.host

    # These fill the other three hosts, so the next ticket can only go to the one that comes back.
    before = len(project.log)
    crowd = project.add(project.new_ids("HELD", 3 * stack.capacity - 1))
    wait_for("work on the new host", lambda: "host4" in map(project.host_of, project.records("WORKER_SPAWNED", before)))

    # The agent that was given up finishes first, and its host comes back with the result.
    project.release([work.held], work.host)
    wait_for("the cut-off agent", lambda: f"{work.held} {work.worker}" in project.notes("finished", work.host))
    stack.reconnect(work.host)
    before = len(project.log)
    crowd += project.add(project.new_ids("HELD", 1))
    wait_for("the host's return", lambda: work.host in map(project.host_of, project.records("WORKER_SPAWNED", before)))

    project.release([work.held, *crowd], *stack.hosts)
    project.wait_until_landed([work.held, *crowd, *work.batch])
    assert project.author_of(work.held) == successor
