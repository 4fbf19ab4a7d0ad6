"""The project in the cluster, as its operator and its git remote see it."""

import json
import subprocess
import threading
import time
from collections import Counter
from typing import Any

from stack import ENVIRONMENT, Result, Stack, wait_for

NAME = "tally"
Record = dict[str, Any]


class Project:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        # The tickets that must land.
        self.tickets: list[str] = []
        self.log: list[Record] = []
        self.rewritten: list[Record] = []
        self.figures: dict[str, str] = {}

    def woodward(self, *args: str, stdin: str = "", check: bool = True) -> Result:
        return self.stack.exec("operator", "woodward", *args, stdin=stdin, check=check)

    def git(self, *args: str) -> str:
        return self.stack.exec("git", "git", "-C", "/srv/git/project.git", *args).stdout.strip()

    def follow_log(self) -> None:
        """Keeps `log` current from now on. After an outage it reads the log again, which must not have changed."""

        def follow() -> None:
            while True:
                operator = self.stack.containers.get("operator", f"{self.stack.name}-is-down")
                command = ["docker", "exec", operator, "woodward", "log", "--json", "--follow"]
                with subprocess.Popen(
                    command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=ENVIRONMENT
                ) as follower:
                    for record in (json.loads(line) for line in follower.stdout if line.endswith("}\n")):
                        if record["seq"] > len(self.log):
                            self.log.append(record)
                        elif record != self.log[record["seq"] - 1]:
                            self.rewritten.append(record)
                time.sleep(1)

        threading.Thread(target=follow, daemon=True).start()

    def records(self, event: str, after: int = 0, **fields: str) -> list[Record]:
        return [record for record in self.log[after:] if record["event"] == event and fields.items() <= record.items()]

    def wait_for_record(self, event: str, after: int = 0, **fields: str) -> Record:
        return wait_for(f"{event} {fields}", lambda: self.records(event, after, **fields))[0]

    def wait_until_landed(self, tickets: list[str]) -> None:
        for ticket in tickets:
            self.wait_for_record("TICKET_LANDED", ticket_id=ticket)

    def leader(self) -> str:
        return self.records("COORDINATOR_STARTED")[-1]["host"]

    def new_ids(self, prefix: str, count: int) -> list[str]:
        first = 1 + sum(ticket.startswith(prefix) for ticket in self.tickets)
        ids = [f"{prefix}-{number}" for number in range(first, first + count)]
        self.tickets += ids
        return ids

    @staticmethod
    def ticket(ticket: str) -> dict[str, Any]:
        # A held ticket goes first, so that a fault need not wait for the backlog.
        priority = "P0" if ticket.startswith("HELD") else "P2"
        return {"id": ticket, "title": "Write a file", "file_paths": [f"tickets/{ticket}.txt"], "priority": priority}

    def submit(self, tickets: list[dict[str, Any]], check: bool = True) -> Result:
        add = "cat >/tmp/tickets.json && woodward add /tmp/tickets.json"
        return self.stack.exec("operator", "sh", "-c", add, stdin=json.dumps(tickets), check=check)

    def add(self, ids: list[str]) -> list[str]:
        self.submit([self.ticket(ticket) for ticket in ids])
        return ids

    def notes(self, file: str, host: str) -> list[str]:
        """The lines that agents and checks have left on a host."""
        return self.stack.exec(host, "cat", f"/home/woodward/notes/{file}", check=False).stdout.splitlines()

    def agent_runs(self) -> Counter[str]:
        return Counter(line.split()[0] for host in self.stack.hosts for line in self.notes("started", host))

    def host_of(self, spawned: Record) -> str:
        return next(host for host in self.stack.hosts if spawned["host"].startswith(self.stack.containers[host]))

    def wait_for_agent(self, ticket: str, after: int = 0) -> tuple[str, str]:
        """Gives the worker and its host."""
        spawned = self.wait_for_record("WORKER_SPAWNED", after, ticket_id=ticket)
        worker, host = spawned["worker_id"], self.host_of(spawned)
        wait_for(f"the agent of {ticket}", lambda: f"{ticket} {worker}" in self.notes("started", host))
        return worker, host

    def release(self, tickets: list[str], *hosts: str) -> None:
        for host in hosts:
            append = "mkdir -p /home/woodward/notes && cat >>/home/woodward/notes/released"
            self.stack.exec(host, "sh", "-c", append, stdin="\n".join(tickets) + "\n")

    def author_of(self, ticket: str) -> str:
        """The worker whose file is on the target."""
        return self.git("show", f"main:tickets/{ticket}.txt")
