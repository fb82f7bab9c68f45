#!/usr/bin/env bash
# Style and types.
source "$(dirname "$0")/common.sh"

make_venv build .venv/group-test .venv/group-lint
make lint
