"""Run steps with the reference client: client.py VAULT NODE STEPS.

STEPS is the body of an async function. It sees the open session as `s`, and
what it returns is printed as JSON.
"""

import asyncio
import json
import os
import sys
import textwrap
from datetime import datetime, timedelta, timezone
from pathlib import Path

import unseenet.client.session as session
from unseenet import nntp
from unseenet.core import crypto, groups, state
from unseenet.core.article import Article
from unseenet.core.vault import Vault

session.DEFAULT_POW = 6
vault, node, steps = sys.argv[1:]
s = session.Session(
    Vault.open(Path(vault), os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20),
    status=lambda _: None,
)


def key(n: int) -> str:
    """Somebody else's key, the same for the same n."""
    return crypto.Identity.from_seed(bytes([n]) * 32).key_text


post = nntp.Client.post


async def offer(client: nntp.Client, raw: bytes) -> tuple[int, str]:
    """Stand in for a peer, since a POST may not be dated back (UN-RFC 0049 section 3.2)."""
    await client.command(f"IHAVE {Article.from_bytes(raw).message_id}", (335,))
    client.writer.write(nntp.dot_stuff(raw))
    code, text = await client._response()
    return 240 if code == 235 else code, text


def date_manifests(**offset: int) -> None:
    """Date manifests that far from now, and let the client write its state again."""

    class Shifted(datetime):
        @classmethod
        def now(cls, tz: timezone | None = None) -> datetime:
            shift = sys._getframe(1).f_code.co_name == "manifest_article"
            return datetime.now(tz) + (timedelta(**offset) if shift else timedelta())

    groups.datetime = Shifted
    nntp.Client.post = offer if timedelta(**offset) < timedelta() else post
    s.data.pop("state_written", None)


async def served(name: str) -> dict:
    """The node's manifest of one of the identity's groups."""
    return (await s.fetch_manifest(f"{name}@{s.identity().fingerprint}")).raw


async def network_state() -> dict:
    """The node's state, with the fields that the client itself would drop."""
    import base64

    import nacl.bindings

    sealed = base64.b64decode((await served("state"))["state"], validate=True)
    group = state.state_id(s.identity().public_key).encode()
    return json.loads(
        nacl.bindings.crypto_aead_xchacha20poly1305_ietf_decrypt(
            sealed[24:], group, sealed[:24], state.state_key(s.identity().seed)
        )
    )


def held() -> dict:
    """All that a state carries, as the vault has it."""
    snapshot = s._snapshot()
    del snapshot["read"]
    return snapshot


async def main() -> None:
    if not s.data["identities"]:
        s.new_identity("a")
    if s.data["nodes"] != [node]:
        s.data["nodes"][:] = [node]
    exec("async def run():\n" + textwrap.indent(textwrap.dedent(steps), " "), globals())
    result = await globals()["run"]()
    s.save()
    await s.close()
    print(json.dumps(result, sort_keys=True, ensure_ascii=False))


asyncio.run(main())
