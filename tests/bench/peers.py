"""Prints how many workflows of four no-op durable steps another engine ends in a second, after one to warm it up.

Usage: peers.py dbos AT_ONCE | temporal AT_ONCE PORT
"""

# Only `scripts/bench` installs these packages.
# mypy: disable-error-code="import-not-found, untyped-decorator"

import asyncio
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from dbos import DBOS
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

SECONDS = 4


async def rate(run: Callable[[], Awaitable[object]], at_once: int) -> float:
    async def lane() -> int:
        ended = 0
        while time.perf_counter() < start + SECONDS:
            await run()
            ended += 1
        return ended

    await run()
    start = time.perf_counter()
    return sum(await asyncio.gather(*(lane() for _ in range(at_once)))) / (time.perf_counter() - start)


async def best_rate(run: Callable[[], Awaitable[object]], at_once: int) -> float:
    """SQLite has one writer, so one workflow at a time may be the faster way."""
    return max(await rate(run, 1), await rate(run, at_once))


async def dbos(at_once: int) -> float:
    DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.sqlite", "log_level": "ERROR"})

    @DBOS.step()
    def step() -> None:
        pass

    @DBOS.workflow()
    def four_steps() -> None:
        for _ in range(4):
            step()

    DBOS.launch()
    with ThreadPoolExecutor(at_once) as pool:

        def run() -> Awaitable[None]:
            return asyncio.wrap_future(pool.submit(four_steps))

        best = await best_rate(run, at_once)
    DBOS.destroy()
    return best


@activity.defn
async def nothing() -> None:
    pass


@workflow.defn
class FourSteps:
    @workflow.run
    async def run(self) -> None:
        for _ in range(4):
            await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(minutes=1))


async def temporal(at_once: int, port: int) -> float:
    client, runner = await Client.connect(f"127.0.0.1:{port}"), UnsandboxedWorkflowRunner()
    async with Worker(client, task_queue="bench", workflows=[FourSteps], activities=[nothing], workflow_runner=runner):
        return await best_rate(
            lambda: client.execute_workflow(FourSteps.run, id=str(uuid.uuid4()), task_queue="bench"), at_once
        )


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[2:]]
    print(asyncio.run(dbos(*numbers) if sys.argv[1] == "dbos" else temporal(*numbers)))
