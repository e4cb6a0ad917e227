"""Counts what happens to scans, logs what goes wrong, and publishes both on /diagnostics."""

import re
import time
from collections import deque
from threading import Lock

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from ros_pcc.ros.qos import publisher

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
COUNTS = (
    *("received scans", "refused scans", "lost scans", "registered scans", "skipped scans"),
    *("dense clouds", "failed completions", "restarts"),
)
RATES = {"input": "received scans", "odometry": "registered scans", "dense": "dense clouds"}
WINDOW = 5  # seconds over which rates are taken, and for which a fault is shown
THROTTLE = 1.0  # seconds between log lines of one cause
STEADY = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time stands still until a bag plays


class Health:
    """Completion's thread uses it too."""

    def __init__(self, node: Node, device: str) -> None:
        self.node, self.device, self.lock = node, device, Lock()
        self.counts, self.latency = dict.fromkeys(COUNTS, 0), float("nan")
        self.history = deque([(time.monotonic(), self.counts.copy())], maxlen=WINDOW)
        self.logged: dict[str, float] = {}
        self.faults: dict[bytes, tuple[float, str]] = {}  # the last of each level
        self.input = WARN, "starting"
        self.diagnostics = publisher(node, DiagnosticArray, "/diagnostics", 10)
        node.create_timer(1.0, self.publish, clock=STEADY)

    def count(self, what: str, more: int = 1) -> None:
        with self.lock:
            self.counts[what] += more

    def completed(self, latency: float) -> None:
        self.latency = latency
        self.count("dense clouds")

    def error(self, what: str, text: str) -> None:
        if self._is_news(ERROR, what, text):
            self.node.get_logger().error(text)

    def warn(self, what: str, text: str) -> None:
        if self._is_news(WARN, what, text):
            self.node.get_logger().warning(text)

    def _is_news(self, level: bytes, what: str, text: str) -> bool:
        """Throttle each cause by itself, so that a frequent one does not hide a rare one."""
        self.count(what)
        now, cause = time.monotonic(), re.sub(r"\d+", "", text)
        with self.lock:
            self.faults[level] = now, text
            self.logged = {said: at for said, at in self.logged.items() if now - at < THROTTLE}
            return self.logged.setdefault(cause, now) == now

    def publish(self) -> None:
        now, (then, before) = time.monotonic(), self.history[0]
        with self.lock:
            counts = self.counts.copy()
            faults = [
                (level, text) for level, (at, text) in self.faults.items() if now - at < WINDOW
            ]
        self.history.append((now, counts))
        if lost := counts["lost scans"] - before["lost scans"]:
            faults.append((WARN, f"{lost} scans were lost in the last {WINDOW} s"))
        level, text = max([self.input, *faults], key=lambda state: state[0])
        values = {"device": self.device, "latency (s)": f"{self.latency:.3f}", **counts}
        for name, what in RATES.items():
            values[f"{name} rate (Hz)"] = f"{(counts[what] - before[what]) / (now - then):.1f}"
        status = DiagnosticStatus(
            level=level,
            name=f"{self.node.get_fully_qualified_name().lstrip('/')}: completion",
            message=text,
            hardware_id=self.device,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.diagnostics.publish(message)
