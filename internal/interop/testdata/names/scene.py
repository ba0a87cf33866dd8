"""The reference's client and registrar around one name: scene.py FOLDER NODE STEP [DAYS].

The registrar stands in for the project's, under a key of the test's. Its vault is
FOLDER/registrar.vault, and the holder's is that of the stick FOLDER/stick.

grant DAYS  sets the registrar up, and has it give @annabel to the client that many days ago
answer      has the registrar handle what is in its inbox, as it would over an hour later
look        prints what the client knows of its names, without asking a node
refresh     prints the same once the client has read the registrar's group
"""

import asyncio
import json
import os
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

from unseenet import known_nodes, names, nntp, registrar
from unseenet.client import naming, session
from unseenet.core import crypto, groups
from unseenet.core.article import Article
from unseenet.core.vault import Vault

folder, node, step, *days = sys.argv[1:]
SEEDS = {"registrar": bytes([1]) * 32, "inbox": bytes([2]) * 32}
project = crypto.Identity.from_seed(SEEDS["registrar"])
known_nodes.PROJECT_KEY = project.key_text
names.NAMES_GROUP = f"unseenet.names@{project.fingerprint}"
session.DEFAULT_POW = 6


def go_back(by: timedelta) -> None:
    """Turn the reference's clock back. It then hands articles in as a peer, since a POST may not be old."""

    class Earlier(datetime):
        @classmethod
        def now(cls, tz: timezone | None = None) -> datetime:
            return datetime.now(tz) - by

    async def offer(client: nntp.Client, raw: bytes) -> tuple[int, str]:
        await client.command(f"IHAVE {Article.from_bytes(raw).message_id}", (335,))
        client.writer.write(nntp.dot_stuff(raw))
        code, text = await client._response()
        return 240 if code == 235 else code, text

    for name, module in list(sys.modules.items()):
        if name.startswith("unseenet") and getattr(module, "datetime", None) is datetime:
            module.datetime = Earlier
    nntp.Client.post = offer


def open_session(path: str) -> session.Session:
    vault = Path(folder, path)
    vault.parent.mkdir(parents=True, exist_ok=True)
    s = session.Session(
        Vault.open(vault, os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20),
        status=lambda _: None,
    )
    s.data["nodes"][:] = [node]
    return s


async def set_up(office: session.Session) -> None:
    for role, seed in SEEDS.items():
        office.data["identities"][role] = {"seed": seed.hex(), "display": role}
    office.data["default_identity"] = "inbox"
    claims = await office.create_group("claims", "inbox", min_pow=6, retention_days=500)
    office.data["default_identity"] = "registrar"
    fields = {"v": 1, "name": "unseenet.names", "type": "channel", "owner": project.key_text, "serial": 1}
    fields |= {"min_pow": 6, "retention_days": 500, "claims": claims}
    await office._post_article(groups.manifest_article(project, names.NAMES_GROUP, fields, 12))


async def answer(office: session.Session) -> None:
    """The first round sees the requests in time, and the second handles them."""
    for later in timedelta(), timedelta(minutes=70):
        replica = registrar.Registrar(office, names.NAMES_GROUP, tlds=lambda: {"com"}, dns_txt=lambda _: [])
        replica.now = lambda later=later: registrar.datetime.now(timezone.utc) + later
        await replica.run_once()


async def main() -> None:
    office = open_session("registrar.vault")
    if step == "answer":
        await answer(office)
        return
    holder = open_session("stick/Unseenet/data/unseenet.vault")
    if step == "grant":
        go_back(timedelta(days=int(days[0])))
        await set_up(office)
        holder.new_identity("anna")
        holder.mark_in_use()
        await holder.create_group("inbox", "inbox", min_pow=6, retention_days=500)
        await naming.claim(holder, "annabel")
        await answer(office)
    if step != "look":
        await holder.refresh_naming()
    held = [f"{c.name} {c.serial} {c.expires:%Y-%m-%d}" for c in naming.my_names(holder)]
    print(", ".join(held + [f"{action} {name}" for name, action, _ in naming.pending(holder)]))
    holder.save()


asyncio.run(main())
