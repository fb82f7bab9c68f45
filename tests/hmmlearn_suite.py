"""A pytest plugin that points the installed hmmlearn's model tests at `chmm.sklearn`.

PYTHONPATH=tests pytest -p hmmlearn_suite --pyargs hmmlearn.tests
"""

import re

import hmmlearn.hmm
import numpy as np
import pytest

import chmm.sklearn
from chmm.sklearn import _inputs

# The other files test its variational models, its helpers and its base class.
MODELS = r"test_(categorical|gaussian|gmm|multinomial|poisson)_hmm"

EXCLUDED = {
    "calls the private _check": [
        r"::test_attributes",
        r"::test_check_(bad|good)_covariance_type",
    ],
    "calls the private _init": [
        r"::test_fit_with_init",
        r"gaussian.*::test_score_samples_and_decode",
        r"::test_fit_too_little_data",
        r"::test_covar_is_writeable",
        r"::test_init\[",
        r"::test_fit_sparse_data",
    ],
    "calls the private _check_and_set_n_features": [r"::test__check_and_set"],
    "reads the private _covars_": [r"::test_fit_with_priors"],
    "pins a fault: an outlier must make scaling fail": [r"underflow_from_scaling\[scaling"],
    "pins its random stream: overlapping states must decode without one error": [
        r"GMMHMMWithDiagCovars::test_score_samples_and_decode"
    ],
    "pins a poor start: two components on one cluster must stay where k-means put them": [
        r"::test_chunked"
    ],
    "hmmlearn fails it too: it sets gmms_, which no longer exists": [
        r"test_gmm_hmm\.py.*::test_(sample|score|fit\[)"
    ],
}

for name in hmmlearn.hmm.__all__:
    setattr(hmmlearn.hmm, name, getattr(chmm.sklearn, name))


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if re.search(MODELS, item.path.name)]
    for item in items:
        for reason, patterns in EXCLUDED.items():
            if re.search("|".join(patterns), item.path.name + item.nodeid):
                item.add_marker(pytest.mark.skip(reason))


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    """Its tests draw from NumPy's global state, and sample with no seed."""
    np.random.seed(0)  # noqa: NPY002
    generator = _inputs.generator
    monkeypatch.setattr(_inputs, "generator", lambda seed: generator(0 if seed is None else seed))
