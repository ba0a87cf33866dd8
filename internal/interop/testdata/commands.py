"""The reference's command line, for scripts that run it many times."""

import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path

from unseenet.cli import client_main


def forked(work: Callable[[], None]) -> None:
    """Each step is a process of its own, which need not load the client again."""
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    assert child.exitcode == 0


def unseenet(vault: Path, *args: str) -> str:
    """Run the command line, and give what it prints."""
    printed = vault.with_name("printed")

    def command() -> None:
        sys.argv = ["unseenet", "--vault", str(vault), *args]
        sys.stdout = printed.open("w", encoding="utf-8")
        sys.exit(client_main())

    forked(command)
    return printed.read_text(encoding="utf-8")
