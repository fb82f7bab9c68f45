#!/usr/bin/env bash
# The last commit installs from a git URL, and runs with only NumPy.
source "$(dirname "$0")/common.sh"

make_venv .venv/created
CHMM_BUILD_ONLY=plain CHMM_CFLAGS=$QUICK run_demo_from "git+file://$ROOT@$(git rev-parse HEAD)"
