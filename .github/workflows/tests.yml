name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
        python: ["3.11", "3.14", "3.14t"]
    env:
      CHMM_LIMITED_API: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install "pip>=25.1"
      - run: python -m pip install .
      - if: matrix.python != '3.14t'
        run: |
          python -m pip install --group test
          python -m pytest
      # Some optional libraries would turn the GIL back on. The plugin skips their tests.
      - if: matrix.python == '3.14t'
        run: |
          python -m pip install --group build pytest scipy
          python -m pytest -p slicing --ignore tests/test_docs.py
        env:
          PYTHONPATH: .ci

  checks:
    name: ${{ matrix.stage }}
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        stage: [lint, wheel, git-install, sanitizers, emulated-x86, clang]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.stage }}
