"""An object that lives in a process of its own, and so has an interpreter lock of its own."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from ros_pcc.errors import InputError

# With the parent's own import path: `python -m` would import from the working directory.
PROGRAM = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import main; main()"


class Child:
    """Holds `make(*arguments)`. A process that has died is replaced at the next call."""

    def __init__(self, name: str, make: Callable[..., Any], *arguments: Any) -> None:
        self.name, self.recipe, self.starts = name, (make, *arguments), 0
        self._start()

    def wait_until_ready(self) -> None:
        """Raise the error that making the object raised, if any."""
        self._answer()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(the object, *arguments)`, or raise its error."""
        if self.process.poll() is not None:
            self._start()
            self.wait_until_ready()
        self._send((function, *arguments))
        return self._answer()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _start(self) -> None:
        self.connection, other_end = Pipe()
        with other_end:
            self.process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, str(other_end.fileno()), self.name, *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[other_end.fileno()],
                # Threads that spin while they wait would take the cores from the other processes.
                env={"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1", **os.environ},
                start_new_session=True,  # out of Ctrl-C's reach: it ends when its connection does
            )
        self.starts += 1
        self._send(self.recipe)

    def _send(self, question: tuple[Any, ...]) -> None:
        with suppress(OSError):  # the answer will be missing too
            self.connection.send(question)

    def _answer(self) -> Any:
        try:
            answer = self.connection.recv()
        except (EOFError, OSError) as error:
            self.stop()
            status = self.process.returncode
            raise RuntimeError(f"the {self.name} process died with status {status}") from error
        if not isinstance(answer, Exception):
            return answer
        try:
            raise answer
        finally:
            del answer  # or it and its traceback hold each other, and the call's scan with them


def outcome(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        return error
    except Exception as error:
        return RuntimeError(f"{type(error).__name__}: {error}")  # not every error pickles


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        held = outcome(*connection.recv())
        if isinstance(held, Exception):
            connection.send(held)
            return
        connection.send(None)
        while True:
            function, *arguments = connection.recv()
            connection.send(outcome(function, held, *arguments))
