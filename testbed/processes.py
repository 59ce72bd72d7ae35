"""Start servers, wait for them, and end them with all their children."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def has_logged(log: Path, words: str, times: int = 1) -> Callable[[], bool]:
    return lambda: log.read_text().count(words) >= times


@contextmanager
def serving(
    command: Sequence[str | Path], log: Path, is_ready: Callable[[], bool], environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server in the folder of its log, for as long as the block lasts."""
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=log.parent, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server of {log.name} did not start: {log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield process
    finally:
        with suppress(psutil.Error):
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.Error):
                    each.kill()
        process.wait()
