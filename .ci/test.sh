#!/usr/bin/env bash
# The whole suite, on every instruction set of this machine.
source "$(dirname "$0")/common.sh"

make_venv .venv/created  # a stage that needs only this should not wait for the build
sleep 1
make_venv build .venv/group-test
make test ARGS=-q
