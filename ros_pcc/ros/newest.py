"""A worker thread that never has a backlog."""

from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Job = TypeVar("Job")


class NewestWorker(Generic[Job]):
    """Does one job at a time. A job that is still waiting is replaced by the next one."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        self.work, self.changed = work, Condition()
        self.waiting: Job | None = None
        self.stopping = False
        self.thread = Thread(target=self._run, daemon=True)
        self.thread.start()

    def submit(self, job: Job) -> None:
        with self.changed:
            self.waiting = job
            self.changed.notify()

    def stop(self) -> None:
        """Wait for the job in hand: Python aborts if it exits while a thread is inside torch."""
        with self.changed:
            self.stopping = True
            self.changed.notify()
        self.thread.join()

    def _run(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.stopping or self.waiting is not None)
                job, self.waiting = self.waiting, None
            if self.stopping or job is None:
                return
            self.work(job)
