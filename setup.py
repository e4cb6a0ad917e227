"""The pip build. It runs CMakeLists.txt, as colcon does, against ROS's wheels from PyPI.

It also compiles tf2_msgs, the one message package that those wheels lack. Where there are no such
wheels, as on Arm, it builds the library and the command line alone.
"""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

NAME = "ros_pcc"
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
HAS_ROS_WHEELS = sys.platform == "linux" and platform.machine() == "x86_64"
BUILD_ONLY = {"cmake", "environment", "parent_prefix_path"}


def cmake_install(source: str, build: Path, stage: Path) -> None:
    # pip's isolated build prefix, which is not sys.prefix
    prefix = Path(str(distribution("ros-ament-cmake-core").locate_file(""))).resolve().parents[2]
    env = dict(os.environ, AMENT_PREFIX_PATH=str(prefix), CMAKE_PREFIX_PATH=str(prefix))
    configure = [
        *("-S", source, "-B", build),
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_INSTALL_DIR={SITE}",
        f"-DCMAKE_INSTALL_PREFIX={stage.resolve()}",
    ]
    for arguments in (configure, ["--build", build, "-j", "2"], ["--install", build]):
        subprocess.run(["cmake", *map(str, arguments)], env=env, check=True)


class BuildMessages(build_ext):
    def run(self) -> None:
        work = Path(self.build_temp, "ament")
        shutil.rmtree(work, ignore_errors=True)  # a CMake cache names the previous, deleted prefix
        stage = work / "stage"
        cmake_install(".", work / NAME, stage)
        cmake_install("cmake/tf2_msgs", work / "tf2_msgs", stage)

        # The service goes beside the modules, which an editable install leaves in the checkout.
        built, package = stage / SITE / NAME, Path("" if self.inplace else self.build_lib, NAME)
        (package / "srv").mkdir(parents=True, exist_ok=True)
        for file in [*built.glob("*.so"), *built.glob("srv/*.py")]:
            self.copy_file(str(file), str(package / file.relative_to(built)))
        for staged in (stage / SITE).glob(f"{NAME}*"):
            shutil.rmtree(staged)

        # The rest as data files, so that an editable install gets them too.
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

    has_data_files = has_data  # and `pip install` this


setup(
    distclass=WithData,
    ext_modules=[Extension(f"{NAME}._messages", [])] if HAS_ROS_WHEELS else [],
    cmdclass={"build_ext": BuildMessages},
    data_files=[],
)
