"""Ctrl-C and SIGTERM end a program the same way: through its `finally` blocks."""

import signal
from typing import Any


def on_stop(handler: Any = signal.default_int_handler) -> None:
    """By default, raise KeyboardInterrupt."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
