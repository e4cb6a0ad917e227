"""Reads a recording: one bad scan does not lose the rest."""

import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

from tqdm import tqdm

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.recording import Entry, Recording
from ros_pcc.scan import Scan

Made = TypeVar("Made")


class GoodScans:
    """Yields the scans that can be used, with a progress bar, and prints a line for each other."""

    def __init__(self, recording: Recording, quiet: bool = False) -> None:
        self.recording, self.quiet, self.good, self.failed = recording, quiet, 0, False

    def __iter__(self) -> Iterator[tuple[Entry, Scan]]:
        return self.each(lambda scan, stamp, frame: scan)

    def each(self, make: Callable[[Scan, float, str], Made]) -> Iterator[tuple[Entry, Made]]:
        """Yield what is made of each scan, its stamp in seconds and its frame."""
        self.good = 0
        for entry in tqdm(self.recording, unit="scan", disable=self.quiet or None):
            try:
                scan = entry.read()
                with blamed_on(entry.name, MemoryError, RuntimeError):  # torch's lack of memory
                    made = make(scan, entry.stamp / 1e9, entry.frame_id)
            except InputError as error:
                if len(self.recording) == 1:
                    raise
                self.failed = True
                tqdm.write(f"ros-pcc: {error}", sys.stderr)
            else:
                self.good += 1
                yield entry, made
        if not self.good:
            self.fail_if_any_bad()

    def fail_if_any_bad(self) -> None:
        if self.failed:
            total = len(self.recording)
            raise InputError(f"only {self.good} of {total} scans could be used")
