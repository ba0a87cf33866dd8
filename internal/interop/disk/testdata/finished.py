"""Open vaults with the reference client: finished.py NODE FOUND LEFT [FOUND LEFT ...].

FOUND is a vault after a cut, and must hold its key. LEFT is the same one after
the next docking, and must hold what the node serves, with nothing to renew.
"""

import asyncio
import os
import sys
from datetime import datetime, timezone
from pathlib import Path

from unseenet.client.session import Session
from unseenet.core.vault import Vault


def session(path: str) -> Session:
    vault = Vault.open(Path(path), os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20)
    return Session(vault, status=lambda _: None)


async def main(node: str, paths: list[str]) -> None:
    for cut, finished in zip(paths[::2], paths[1::2]):
        found, left = session(cut), session(finished)
        assert found.identity().seed == left.identity().seed, cut
        left.data["nodes"][:] = [node]
        for name in "inbox", "state":
            group = f"{name}@{left.identity().fingerprint}"
            assert (await left.fetch_manifest(group)).raw == left.manifest_data(group), finished
        assert (left.key_bound_expiry() - datetime.now(timezone.utc)).days == 729, finished
        await left.close()
    print(len(paths) // 2)


asyncio.run(main(sys.argv[1], sys.argv[2:]))
