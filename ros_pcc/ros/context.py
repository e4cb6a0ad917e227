"""Starts and stops rclpy, set up for messages of many megabytes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy

PROFILE = Path(__file__).with_name("fastdds_large.xml")
# Humble and Jazzy read the first; Kilted prefers the second, and warns of the first.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


@contextmanager
def ros_context(arguments: list[str]) -> Iterator[None]:
    """Run with ROS. Ctrl-C and SIGTERM raise KeyboardInterrupt. A user's own DDS profile stands."""
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        older = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        os.environ[PROFILE_VARIABLES[0 if older else 1]] = str(PROFILE)
    rclpy.init(args=arguments)
    try:
        yield
    except Exception as error:
        if rclpy.ok():
            raise
        raise KeyboardInterrupt from error  # after a signal, whichever call comes next raises
    finally:
        rclpy.try_shutdown()
