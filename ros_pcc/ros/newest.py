"""A worker thread that never has a backlog."""

from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Job = TypeVar("Job")


class NewestWorker(Generic[Job]):
    """Does one job at a time, until the program ends."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        self.work, self.changed = work, Condition()
        self.waiting: list[Job] = []
        Thread(target=self._run, daemon=True).start()

    def submit(self, job: Job) -> bool:
        """Say whether the job took the place of one that was still waiting."""
        with self.changed:
            replaced, self.waiting = self.waiting, [job]
            self.changed.notify()
            return bool(replaced)

    def _run(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.waiting)
                job = self.waiting.pop()
            self.work(job)
