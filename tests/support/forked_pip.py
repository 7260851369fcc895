"""This machine's pip, forked from a process that has imported it, which is most of a short run."""

import multiprocessing
import sys
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        "pip._internal.cli.main",
        "pip._internal.commands.install",
        "pip._internal.metadata.importlib",
        "pip._internal.network.session",
        "pip._internal.operations.install.wheel",
        "pip._internal.resolution.resolvelib.resolver",
    ]
)


def _run(arguments: list[str]) -> None:
    from pip._internal.cli.main import main

    sys.exit(main(arguments))


def pip(*arguments: str | Path) -> None:
    child = _CONTEXT.Process(target=_run, args=([str(word) for word in arguments],))
    child.start()
    child.join()
    if child.exitcode != 0:
        raise ChildProcessError(f"pip {' '.join(map(str, arguments))} failed")
