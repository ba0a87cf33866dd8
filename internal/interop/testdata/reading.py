"""People post, reply, edit, withdraw and chat with the reference client: reading.py FOLDER NODE.

It prints, as JSON, what a newcomer's `read` then shows of the group and of the chat.
"""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from commands import forked, unseenet
from unseenet.client.session import Session
from unseenet.core.vault import Vault

folder, node = Path(sys.argv[1]), sys.argv[2]


def run(who: str, *args: str) -> str:
    """Run the command line, and give the first Message-ID or Group ID that it prints."""
    return next(iter(re.findall(r"<\w+@unseenet>|alt\.\w+@\w{16}", unseenet(folder / who, "--json", *args))), "")


def found(name: str, *options: str) -> str:
    group = run("Ada", "group-create", name, "--min-pow", "6", *options)
    run("Ben", "read", group)  # without the manifest he would pay 26 bits
    return group


def withdraw(who: str, group: str, post: str) -> None:
    """The command line withdraws only for a group's owner."""

    async def as_author() -> None:
        s = Session(Vault.open(folder / who, os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20), status=lambda _: None)
        await s.fetch_group(group)
        await s.withdraw(group, post)
        await s.close()

    forked(lambda: asyncio.run(as_author()))


for name in "Ada", "Ben", "Cy":
    run(name, "id-new", name, "--display", name)
    run(name, "node-add", node)

group = found("alt.plums", "--reactions", "👍")
first = run("Ada", "post", group, "--subject", "Plums", "--body", "They are sour.")
run("Ben", "post", group, "--subject", "Pears", "--body", "A <b>pear</b> & more")
reply = run("Ben", "post", group, "--reply-to", first, "--body", "Wait a week.")
withdraw("Ben", group, run("Ben", "post", group, "--reply-to", reply, "--body", "Or buy better ones."))
edit = run("Ada", "post", group, "--edit", first, "--subject", "Ripe plums", "--body", "They are sweet.")
run("Ben", "react", group, edit, "👍")
run("Ada", "pin", group, edit, "--note", "Read this first")
run("Ada", "post", group, "--reply-to", reply, "--body", "You were right.")

room = found("alt.room", "--view", "chat")
line = run("Ada", "post", room, "--kind", "chat", "--body", "Dinner at six")
run("Ben", "post", room, "--kind", "chat", "--body", "Coming")
withdraw("Ben", room, run("Ben", "post", room, "--kind", "chat", "--body", "Wrong room"))
run("Ada", "post", room, "--edit", line, "--body", "Dinner at seven")

# The page has seen none of the earlier versions, so it is held to a client that has not either.
print(json.dumps([json.loads(unseenet(folder / "Cy", "--json", "read", name)) for name in (group, room)]))
