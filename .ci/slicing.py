"""A pytest plugin that runs a fixed slice of the tests, for slow or sparse environments."""

import subprocess
import time
import zlib
from collections import defaultdict

import pytest

DEADLINE = pytest.StashKey[float]()


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, help="run at most this many cases of each test")
    parser.addoption(
        "--kernels", help="run only the tests that vary by instruction set, on this one"
    )
    parser.addoption("--seconds", type=float, help="skip the tests that remain after this long")
    parser.addoption("--no-children", action="store_true", help="skip tests that start a process")


def pytest_collection_modifyitems(config, items):
    kernels, by_test = config.getoption("kernels"), defaultdict(list)
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if kernels in (None, parameters.get("simd")):
            by_test[item.nodeid.partition("[")[0]].append(item)
    chosen = {}
    for cases in by_test.values():
        # A hash spreads the choice over every parameter, and is the same in each run.
        cases.sort(key=lambda item: zlib.crc32(item.nodeid.encode()))
        chosen.update({item: rank for rank, item in enumerate(cases[: config.getoption("cases")])})
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]
    if config.getoption("seconds"):
        # Every test gets its first case before any gets its second, and no file comes last.
        items.sort(key=lambda item: (chosen[item], zlib.crc32(item.nodeid.encode())))
        config.stash[DEADLINE] = time.monotonic() + config.getoption("seconds")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if time.monotonic() > item.config.stash.get(DEADLINE, float("inf")):
        pytest.skip("out of time")


@pytest.fixture(autouse=True, scope="session")
def _children(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("no_children"):
            patch.setattr(subprocess, "run", lambda *_, **__: pytest.skip("starts a process"))
        yield


def _skip_for_optional_library(report, error):
    """The full run has every optional library; these environments have few."""
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    if error is not None and error.name and error.name.partition(".")[0] not in ("chmm", "numpy"):
        report.outcome, report.longrepr = "skipped", (report.nodeid, 0, f"needs {error.name}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    return (
        _skip_for_optional_library(report, report.call.excinfo.value) if report.failed else report
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    failed = report.failed and call.excinfo
    return _skip_for_optional_library(report, call.excinfo.value) if failed else report
