#!/usr/bin/env bash
# The audited wheel runs with only NumPy, and with the oldest NumPy that it admits.
source "$(dirname "$0")/common.sh"

make_venv .venv/group-wheel
make wheel
run_demo_from dist/*.whl

oldest=$(sed -n 's/^dependencies = .*"numpy>=\([0-9.]*\)".*/\1/p' pyproject.toml)
pip_install "$WORK/clean/bin/python" "numpy==$oldest" scipy pytest
sliced_tests "$WORK/clean/bin/python" -- --cases 2 --seconds 30 --no-children
