from queue import Queue
from threading import Event

from ros_pcc.ros.newest import NewestWorker


def test_a_busy_worker_skips_to_the_newest_job():
    started, release = Queue(), Event()

    def work(job):
        started.put(job)
        release.wait()

    worker = NewestWorker(work)
    worker.submit(0)
    assert started.get(timeout=30) == 0
    assert [worker.submit(job) for job in (1, 2, 3)] == [False, True, True]
    release.set()
    assert started.get(timeout=30) == 3
    assert started.empty()
