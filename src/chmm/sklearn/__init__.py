"""The estimators of `hmmlearn.hmm`, on chmm's engine."""

try:
    import sklearn  # type: ignore[import-untyped, import-not-found, unused-ignore]  # noqa: F401
except ImportError as error:
    raise ImportError("chmm.sklearn needs scikit-learn: pip install scikit-learn") from error

from chmm.sklearn._categorical import CategoricalHMM
from chmm.sklearn._gaussian import GaussianHMM
from chmm.sklearn._mixture import GMMHMM
from chmm.sklearn._monitor import ConvergenceMonitor
from chmm.sklearn._multinomial import MultinomialHMM
from chmm.sklearn._poisson import PoissonHMM

__all__ = [
    "GMMHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
]
