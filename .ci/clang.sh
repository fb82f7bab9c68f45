#!/usr/bin/env bash
# Clang compiles every instruction set, and the best one passes the tests.
source "$(dirname "$0")/common.sh"

apt_install clang-19
make_venv build .venv/group-test
set=$(best_set)
enter_copy
export CC=clang-19 LDSHARED="clang-19 -shared"
errors="-Werror=incompatible-pointer-types -Werror=return-type"
CHMM_CFLAGS=$errors build_with "$PYTHON" "$set"
sliced_tests "$PYTHON" -- --kernels "$set" --cases 8 --seconds 20 --no-children
CHMM_CFLAGS="$errors -O0" build_with "$PYTHON" ""
