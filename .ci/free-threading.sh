#!/usr/bin/env bash
# Free-threaded Python keeps the GIL off, and passes the tests.
source "$(dirname "$0")/common.sh"

make_venv
conda_install python3.14t python-freethreading=3.14
python=$TOOLS/python3.14t/bin/python
pip_install "$python" --group build scipy pytest
set=$(best_set)
enter_copy
CHMM_CFLAGS=$QUICK build_with "$python" "$set"
"$python" -c 'import sys, chmm; assert not sys._is_gil_enabled()'
sliced_tests "$python" -- tests/test_free_threading.py
sliced_tests "$python" -- --cases 4 --seconds 40 \
    --ignore tests/test_free_threading.py --ignore tests/test_docs.py --ignore tests/test_memory.py "$@"
