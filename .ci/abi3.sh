#!/usr/bin/env bash
# The limited-API wheel passes its audit, and the tests on Python 3.12.
source "$(dirname "$0")/common.sh"

make_venv build .venv/group-wheel
conda_install python3.12 python=3.12
python=$TOOLS/python3.12/bin/python
pip_install "$python" --group build scipy pytest
set=$(best_set)
enter_copy
unset PYTHONPATH
CHMM_LIMITED_API=1 CHMM_BUILD_ONLY=$set CHMM_CFLAGS=$QUICK \
    "$PYTHON" -m pip --python "$python" wheel -q --no-deps --no-build-isolation -w dist .
PATH=$ROOT/.venv/bin:$PATH "$PYTHON" .ci/audit.py dist/*-cp312-abi3-*.whl
pip_install "$python" --no-deps --force-reinstall dist/*.whl
sliced_tests "$python" -- --cases 4 --seconds 40 --ignore tests/test_docs.py --ignore tests/test_memory.py "$@"
