"""Reads a recording: one bad scan does not lose the rest."""

import sys
from collections.abc import Iterator

from tqdm import tqdm

from ros_pcc.errors import InputError
from ros_pcc.io.recording import Entry, Recording
from ros_pcc.scan import Scan


class GoodScans:
    """Yields the scans that can be read, with a progress bar, and prints a line for each other."""

    def __init__(self, recording: Recording, quiet: bool = False) -> None:
        self.recording, self.quiet, self.bad = recording, quiet, 0

    def __iter__(self) -> Iterator[tuple[Entry, Scan]]:
        total = len(self.recording)
        for entry in tqdm(self.recording, unit="scan", disable=self.quiet or None):
            try:
                scan = entry.read()
            except InputError as error:
                if total == 1:
                    raise
                self.bad += 1
                tqdm.write(f"ros-pcc: {error}", sys.stderr)
            else:
                yield entry, scan
        if self.bad == total:
            self.fail_if_any_bad()

    def fail_if_any_bad(self) -> None:
        if self.bad:
            raise InputError(f"{self.bad} of {len(self.recording)} scans could not be read")
