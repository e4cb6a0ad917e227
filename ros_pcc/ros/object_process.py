"""Runs the object model in a process of its own, so that calls and scans do not share a GIL."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from ros_pcc.config import Config
from ros_pcc.objects.result import CompletedObject
from ros_pcc.ros.child import Child
from ros_pcc.ros.object_job import ObjectJob

if TYPE_CHECKING:
    from ros_pcc.objects.completer import ObjectCompleter


def warmed_up(config: Config) -> ObjectCompleter:
    from ros_pcc.objects.completer import ObjectCompleter

    completer = ObjectCompleter(config)
    completer.complete(np.random.default_rng(0).random((500, 3)))  # torch's first run is slow
    return completer


def do(completer: ObjectCompleter, job: ObjectJob) -> CompletedObject:
    return job.run(completer)


class ObjectProcess:
    """Does jobs in the order given."""

    def __init__(self, config: Config) -> None:
        self.child, self.thread = Child("object", warmed_up, config), ThreadPoolExecutor(1)

    def submit(self, job: ObjectJob) -> Future[CompletedObject]:
        return self.thread.submit(self.child.call, do, job)

    def stop(self) -> None:
        self.thread.shutdown(wait=False, cancel_futures=True)
        self.child.stop()
