"""Starts and stops rclpy, set up for messages of many megabytes."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from ros_pcc.errors import InputError, cause_of
from ros_pcc.signals import on_stop

PROFILE = Path(__file__).with_name("fastdds_large.xml")
# Humble and Jazzy read the first; Kilted prefers the second, and warns of the first.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# glibc's M_MMAP_THRESHOLD, M_TRIM_THRESHOLD and M_ARENA_MAX
MALLOC_SETTINGS = {-3: 2**25, -1: 2**29, -8: 1}


def reuse_large_buffers() -> None:
    """Keep freed memory: asking the kernel for each cloud's anew takes a tenth of the time."""
    for setting, value in MALLOC_SETTINGS.items():
        ctypes.CDLL(None).mallopt(setting, value)


@contextmanager
def refusals_of_ros() -> Iterator[None]:
    """Give what rcl says of arguments and parameter files, less its own source lines."""
    try:
        yield
    except Exception as error:
        raise InputError(re.sub(r", at \S+:\d+", "", cause_of(error))) from error


@contextmanager
def ros_context(arguments: list[str]) -> Iterator[None]:
    """Run with ROS. Ctrl-C and SIGTERM raise KeyboardInterrupt. A user's own DDS profile stands."""
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        older = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        os.environ[PROFILE_VARIABLES[0 if older else 1]] = str(PROFILE)
    on_stop()
    with refusals_of_ros():
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()
