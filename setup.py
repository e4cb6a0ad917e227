"""The pip build; colcon uses CMakeLists.txt.

It lays out what `ros2 launch` looks for, and compiles tf2_msgs, the one message package that
ROS's wheels on PyPI lack.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

NAME = "ros_pcc"
BUILD_ONLY = {"cmake", "environment", "parent_prefix_path"}


class BuildMessages(build_ext):
    def run(self) -> None:
        # pip's isolated build prefix, which is not sys.prefix
        prefix = (
            Path(str(distribution("ros-ament-cmake-core").locate_file(""))).resolve().parents[2]
        )
        work = Path(self.build_temp, "ament")
        shutil.rmtree(work, ignore_errors=True)  # a CMake cache names the previous, deleted prefix
        build, stage = work / "build", work / "stage"
        site = "lib/python{}.{}/site-packages".format(*sys.version_info)
        configure = [
            *("-S", "cmake/tf2_msgs", "-B", build),
            "-DCMAKE_BUILD_TYPE=Release",
            "-DBUILD_TESTING=OFF",
            f"-DPython3_EXECUTABLE={sys.executable}",
            f"-DPYTHON_INSTALL_DIR={site}",
            f"-DCMAKE_INSTALL_PREFIX={stage.resolve()}",
        ]
        env = dict(os.environ, AMENT_PREFIX_PATH=str(prefix), CMAKE_PREFIX_PATH=str(prefix))
        for arguments in (configure, ["--build", build, "-j", "2"], ["--install", build]):
            subprocess.run(["cmake", *map(str, arguments)], env=env, check=True)
        # As data files, so that an editable install gets them too.
        for file in [*stage.glob("lib/**/*"), *stage.glob("share/**/*")]:
            place = file.relative_to(stage)
            if file.is_file() and file.suffix != ".pyc" and not BUILD_ONLY & set(place.parts):
                self.distribution.data_files.append((str(place.parent), [str(file)]))

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class WithData(Distribution):
    def has_data(self) -> bool:  # `pip install -e` asks this before it installs data files
        return True


def files_in(folder: str) -> list[str]:
    return [str(path) for path in Path(folder).iterdir() if path.is_file()]


setup(
    distclass=WithData,
    ext_modules=[Extension(f"{NAME}._messages", [])],
    cmdclass={"build_ext": BuildMessages},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"lib/{NAME}", files_in("scripts")),
        *((f"share/{NAME}/{folder}", files_in(folder)) for folder in ("launch", "config", "rviz")),
    ],
)
