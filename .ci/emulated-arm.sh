#!/usr/bin/env bash
# The NEON kernels pass on a baseline aarch64 processor.
source "$(dirname "$0")/common.sh"
source .ci/emulation.sh

emulate aarch64 neon
emulated_tests aarch64 cortex-a72 neon --seconds 75 "$@"
