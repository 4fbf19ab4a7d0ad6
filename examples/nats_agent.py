#!/usr/bin/env python3
"""Submit tickets to Woodward over NATS, and work on them as an `external` agent.

It needs the stock client (`pip install nats-py`) and these lines in woodward.toml:

    project = "shop"
    [nats]
    url = "nats://127.0.0.1:4222"
    [agents.Backend]
    kind = "external"

The first `woodward run` or `woodward serve` creates the streams. From then on no coordinator need run for `submit`:

    python3 nats_agent.py --project shop submit SHOP-1 "Greet the customer" --path greeting.txt
    python3 nats_agent.py --project shop work --role Backend

The "work" is to write the ticket's title into its files. Put your own in `implement`.
"""

import argparse
import asyncio
import json
import uuid
from pathlib import Path
from typing import Any

import nats
from nats.js import JetStreamContext

Packet = dict[str, Any]

# Each event renews the ticket's lock, which otherwise expires after the `lock_ttl` of the settings.
SECONDS_BETWEEN_EVENTS = 60


def implement(packet: Packet) -> dict[str, Any]:
    """Edit the ticket's worktree, and give the fields of TASK_COMPLETED. Woodward checks and commits the change.

    `packet["prompt"]` is the whole task as text for a model, and `packet["feedback"]` says why work came back.
    """
    ticket = packet["ticket"]
    for name in ticket["paths"]:
        file = Path(packet["worktree"], name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(ticket["title"] + "\n", encoding="utf-8")
    return {
        "details": "Wrote the title into the ticket's files.",
        "evidence": {"artifacts": ticket["paths"], "test_results": "N/A: plain text only", "confidence": "HIGH"},
        "reflection": {"correctness": 9, "completeness": 9, "convention": 8, "clarity": 9, "impact": 7},
    }


async def send(js: JetStreamContext, packet: Packet, event: str, **fields: Any) -> None:
    """Return once JetStream holds the event. It keeps it for a coordinator that is down."""
    body = {"event": event, "ticket_id": packet["ticket"]["id"], "agent_name": packet["role"], **fields}
    headers = {"Woodward-Token": packet["token"], "Nats-Msg-Id": str(uuid.uuid4())}
    await js.publish(packet["events_subject"], json.dumps(body).encode(), headers=headers)


async def handle(js: JetStreamContext, packet: Packet) -> None:
    if packet["task"] != "implement":
        await send(js, packet, "TASK_FAILED", error_details=f"This agent cannot do the task {packet['task']!r}.")
        return
    job = asyncio.create_task(asyncio.to_thread(implement, packet))
    while not (await asyncio.wait([job], timeout=SECONDS_BETWEEN_EVENTS))[0]:
        await send(js, packet, "PROGRESS_UPDATE", current_step="Still working")
    if error := job.exception():
        await send(js, packet, "TASK_FAILED", error_details=str(error))
    else:
        await send(js, packet, "TASK_COMPLETED", **job.result())


async def work(js: JetStreamContext, project: str, role: str, once: bool) -> None:
    # Every agent of a role shares this consumer, so each packet goes to one of them.
    packets = await js.pull_subscribe_bind(consumer=role, stream=f"WOODWARD_{project}_WORK")
    while True:
        try:
            [message] = await packets.fetch(1)
        except TimeoutError:
            continue
        packet = json.loads(message.data)
        # The first event claims the packet. If this agent dies after it, the lock expires and the ticket is requeued.
        await send(js, packet, "TASK_STARTED")
        await message.ack()
        await handle(js, packet)
        print(f"Reported on {packet['ticket']['id']}", flush=True)
        if once:
            return


async def submit(js: JetStreamContext, project: str, ticket: dict[str, Any]) -> None:
    await js.publish(f"woodward.{project}.tickets", json.dumps(ticket).encode())
    print(f"Submitted {ticket['ticket_id']}")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", default="nats://127.0.0.1:4222")
    parser.add_argument("--project", required=True, help="the `project` of woodward.toml")
    commands = parser.add_subparsers(dest="command", required=True)
    submitting = commands.add_parser("submit", help="add a ticket")
    submitting.add_argument("id")
    submitting.add_argument("title")
    submitting.add_argument("--path", action="append", required=True, help="a file to write; may be repeated")
    working = commands.add_parser("work", help="take packets and do them")
    working.add_argument("--role", default="Backend")
    working.add_argument("--once", action="store_true", help="exit after one packet")
    return parser.parse_args()


async def main(args: argparse.Namespace) -> None:
    async with await nats.connect(args.url) as connection:
        js = connection.jetstream(timeout=30)
        if args.command == "submit":
            await submit(js, args.project, {"ticket_id": args.id, "title": args.title, "file_paths": args.path})
        else:
            await work(js, args.project, args.role, args.once)


if __name__ == "__main__":
    asyncio.run(main(arguments()))
