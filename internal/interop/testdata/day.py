"""Two people use a node with the reference client: day.py FOLDER NODE."""

import asyncio
import json
import os
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from commands import forked, unseenet
from unseenet.client.session import Session
from unseenet.core.vault import Vault

folder, node = Path(sys.argv[1]), sys.argv[2]
MESSAGE, GROUP, KEY = r"<\w+@unseenet>", r"[a-z.]+@[a-z2-7]{16}", r"ed25519:\w+"


def run(who: str, *args: str, find: str = "") -> str:
    """Run the command line, and give its output or the first match in it."""
    output = unseenet(folder / who, *args)
    return re.findall(find, output)[0] if find else output


@asynccontextmanager
async def session(who: str) -> AsyncIterator[Session]:
    """The client as a library, for what its command line cannot do."""
    vault = Vault.open(folder / who, os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20)
    s = Session(vault, status=lambda _: None)
    yield s
    s.save()
    await s.close()
    vault.close()


def step(work: Callable[[], Awaitable[None]]) -> None:
    """Run it at once, apart, so that this process has no threads when it forks."""
    forked(lambda: asyncio.run(asyncio.wait_for(work(), 300)))


run("ada", "id-new", "ada")
ben = run("ben", "id-new", "ben", find=KEY)
for who in "ada", "ben":
    run(who, "node-add", node)
options = "--min-pow", "6", "--attachments", "100000", "--types", "text/plain", "--reactions", "👍"
group = run("ada", "group-create", "alt.day", *options, find=GROUP)
run("ben", "read", group)

first = run("ben", "post", group, "--subject", "Plums", "--body", "sour", find=MESSAGE)
edit = run("ben", "post", group, "--subject", "Plums", "--body", "sweet", "--edit", first, find=MESSAGE)
read = run("ada", "--json", "read", group)
assert "sweet" in read and "sour" not in read, read
run("ada", "react", group, edit, "👍")
assert "👍" in json.dumps(json.loads(run("ben", "--json", "read", group)), ensure_ascii=False)
run("ada", "pin", group, edit)
assert edit in run("ben", "pins", group)


@step
async def withdraw() -> None:
    async with session("ben") as s:
        await s.fetch_group(group)
        await s.withdraw(group, edit)


assert "sweet" not in run("ada", "--json", "read", group)

recipe = folder / "recipe.txt"
recipe.write_text("Plums and sugar.\n" * 500)
run("ada", "post", group, "--subject", "Jam", "--body", "See the file", "--attach", str(recipe))
blob = run("ben", "--json", "read", group, find=r"blob1:\w+")


@step
async def fetch() -> None:
    async with session("ben") as s:
        await s.fetch_group(group)
        assert await s.fetch_blob(group, blob) == recipe.read_bytes()


closed = run("ada", "group-create", "alt.family", "--type", "closed", "--min-pow", "6", find=GROUP)
run("ada", "post", closed, "--subject", "Party", "--body", "a surprise")
assert "a surprise" not in run("ben", "--json", "read", closed)
run("ada", "invite", closed, ben)
assert "a surprise" in run("ben", "--json", "read", closed)

inbox = run("ben", "group-create", "inbox", "--type", "inbox", "--min-pow", "6", find=GROUP)


@step
async def write_privately() -> None:
    async with session("ada") as ada, session("ben") as s:
        heard: asyncio.Queue[str] = asyncio.Queue()
        watch = asyncio.create_task(s.watch(lambda _, message: heard.put(message), inbox))
        sent: list[str] = []
        while heard.empty():  # the client does not say when its watch has begun
            assert not watch.done(), watch
            sent.append(await ada.send_private(inbox, "For you", "only for Ben"))
        assert heard.get_nowait() in sent
        watch.cancel()
        assert {m.body.strip() for m in await s.fetch_group(inbox)} == {"only for Ben"}


print("the day is over")
