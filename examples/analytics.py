"""Prints a line for each Work that finishes: `NATS_URL=... python analytics.py`."""

import asyncio
import json
import os

import nats


async def main() -> None:
    async with await nats.connect(os.environ["NATS_URL"]) as connection:
        finished = await connection.subscribe("workcore.events.work.finished.>")
        await connection.flush()
        print("key\tstatus\tusd", flush=True)
        seen = set()
        async for message in finished.messages:
            event = json.loads(message.data)
            if event["id"] not in seen:  # An event may come more than once.
                seen.add(event["id"])
                data = event["data"]
                print(
                    event["subject"], data["status"], data["standing"]["usage"]["usd"], sep="\t", flush=True
                )


asyncio.run(main())
