"""Runs the object model in a process of its own.

KISS-ICP holds the GIL for most of each scan's period. A thread beside it would wait for the GIL
after each of the model's several hundred torch calls.
"""

from __future__ import annotations

import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np

from ros_pcc.config import Config
from ros_pcc.errors import InputError
from ros_pcc.objects.result import CompletedObject
from ros_pcc.ros.object_job import ObjectJob

# With the node's own import path: `python -m` would import from the working directory.
CHILD = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main()"


class ObjectProcess:
    """Does jobs in the order given. A process that has died is replaced at the next job."""

    def __init__(self, config: Config) -> None:
        self.config, self.thread = config, ThreadPoolExecutor(1)
        self._start()

    def wait_until_ready(self) -> None:
        """Raise the InputError of a model that cannot be loaded."""
        self._ask(self.config)

    def submit(self, job: ObjectJob) -> Future[CompletedObject]:
        return self.thread.submit(self._run, job)

    def stop(self) -> None:
        self.thread.shutdown(wait=False, cancel_futures=True)
        self._kill()

    def _start(self) -> None:
        self.connection, other_end = Pipe()
        with other_end:
            self.process = subprocess.Popen(
                [sys.executable, "-c", CHILD, str(other_end.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[other_end.fileno()],
                # Threads that spin while they wait would take the cores from the scans.
                env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
                start_new_session=True,  # out of Ctrl-C's reach: it ends when its connection does
            )

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _run(self, job: ObjectJob) -> CompletedObject:
        if self.process.poll() is not None:
            self._start()
            self.wait_until_ready()
        return self._ask(job)

    def _ask(self, question: Config | ObjectJob) -> Any:
        try:
            self.connection.send(question)
            answer = self.connection.recv()
        except (EOFError, OSError) as error:
            self._kill()
            status = self.process.returncode
            raise RuntimeError(f"the object model's process died with status {status}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def serve(connection: Connection) -> None:
    """Answer a Config with None, and then each job with its result. Errors are answers too."""
    from ros_pcc.objects.completer import ObjectCompleter

    try:
        completer = ObjectCompleter(connection.recv())
    except InputError as error:
        connection.send(error)
        return
    completer.complete(np.random.default_rng(0).random((500, 3)))  # torch's first run is slow
    connection.send(None)
    while True:
        job = connection.recv()
        try:
            answer = job.run(completer)
        except InputError as error:
            answer = error
        except Exception as error:
            answer = RuntimeError(f"{type(error).__name__}: {error}")  # not every error pickles
        connection.send(answer)


def main() -> None:
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
