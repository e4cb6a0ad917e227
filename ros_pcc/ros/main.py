"""`completion_node`. It takes the signals first, so that it also stops cleanly while it starts."""

import os
import signal
import sys
from contextlib import ExitStack
from typing import NoReturn

from ros_pcc.errors import InputError
from ros_pcc.signals import on_stop, stoppable


def run() -> int:
    import rclpy
    from rclpy.logging import get_logger

    from ros_pcc.ros.context import reuse_large_buffers, ros_context
    from ros_pcc.ros.node import NAME, CompletionNode

    reuse_large_buffers()
    try:
        with ros_context(sys.argv), ExitStack() as cleanup:
            try:
                rclpy.spin(CompletionNode(cleanup))
            finally:
                on_stop(signal.SIG_IGN)  # `ros2 launch` may send a second one
    except InputError as error:
        get_logger(NAME).fatal(str(error))
        return 1
    return 0


def main() -> NoReturn:
    try:
        with stoppable():
            status = run()
    except KeyboardInterrupt:
        status = 0
    os._exit(status)  # Python aborts if it winds down while a thread is inside torch


if __name__ == "__main__":
    main()
