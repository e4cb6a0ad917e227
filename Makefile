# `make demo [INPUT=path]` and `make test`. Both install what they need into .venv.
PYTHON ?= $(or $(shell sh .ci/choose-python),$(error no Python to install into))
TORCH ?= torch
BIN := .venv/bin
export PIP_BUILD_CONSTRAINT := build-constraints.txt

# .venv has a ROS of its own, which must not meet one that the shell has sourced.
ifdef AMENT_PREFIX_PATH
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH
unexport RMW_IMPLEMENTATION ROS_DISTRO
endif

# Through the environment and unexpanded, so that any path stays a path.
unexport INPUT
export DEMO_INPUT := $(value INPUT)

.PHONY: demo test setup system-libraries

demo: setup
	@input=$$DEMO_INPUT; case $$input in "~/"*) input=$$HOME/$${input#??};; esac; \
	$(BIN)/ros-pcc demo $${input:+-- "$$input"}

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

setup: .venv/installed

.venv/installed: pyproject.toml setup.py CMakeLists.txt package.xml \
		$(wildcard requirements*.txt config/* launch/*.py rviz/* srv/*) | system-libraries
	test -x $(BIN)/pip || "$(PYTHON)" -m venv .venv
	@touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable ".[test]"
	@touch $@

system-libraries:
	@PYTHON="$(PYTHON)" sh .ci/system-libraries
