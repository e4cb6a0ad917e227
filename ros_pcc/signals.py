"""Ctrl-C and SIGTERM end a program the same way: through its `finally` blocks."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_received: list[int] = []


def interrupt(number: int, _: object) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt


def on_stop(handler: Any = interrupt) -> None:
    """By default, raise KeyboardInterrupt."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


@contextmanager
def stoppable() -> Iterator[None]:
    """A stop comes out as KeyboardInterrupt, even if a loading C extension made it an error."""
    _received.clear()
    on_stop()
    try:
        yield
    except Exception as error:
        if _received:
            raise KeyboardInterrupt from error
        raise
