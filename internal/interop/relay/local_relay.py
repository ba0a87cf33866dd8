"""Runs nostr-sdk's relay on the loopback port that is given."""

import asyncio
import sys

from nostr_sdk import LocalRelayBuilder, RateLimit


async def serve(port: int) -> None:
    generous = RateLimit(max_reqs=500, notes_per_minute=1_000_000)
    relay = LocalRelayBuilder().addr("127.0.0.1").port(port).rate_limit(generous).build()
    await relay.run()
    await asyncio.Event().wait()


asyncio.run(serve(int(sys.argv[1])))
