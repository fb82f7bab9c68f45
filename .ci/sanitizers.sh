#!/usr/bin/env bash
# The tests pass under AddressSanitizer and UBSan, on the widest and the narrowest vectors.
source "$(dirname "$0")/common.sh"

make_venv build .venv/group-test
sets=$(best_set),plain
enter_copy
checks=address,undefined,float-cast-overflow
CHMM_CFLAGS="-O1 -g1 -fsanitize=$checks -fno-sanitize-recover=all -fno-omit-frame-pointer" \
    CC=gcc LDFLAGS=-fsanitize=$checks build_with "$PYTHON" "$sets"

# The interpreter is not instrumented, and keeps memory at exit. SciPy's C++ needs its runtime early.
preload="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
# A cluster does not start here, and without its own allocator Python cannot count objects.
sliced_tests env LD_PRELOAD="$preload" PYTHONMALLOC=malloc "$PYTHON" -- \
    --cases 16 --seconds 90 --no-children --capture=sys --ignore tests/test_dask.py \
    --deselect tests/test_robustness.py::test_a_leak_would_be_seen "$@"
