"""Fast, exact hidden Markov models."""

import importlib
import os
from typing import TYPE_CHECKING

from chmm._errors import ConvergenceWarning, ImpossibleSequenceError
from chmm._simd import instruction_set

if TYPE_CHECKING:
    from chmm import dask as dask
    from chmm import plot
    from chmm import sklearn as sklearn
    from chmm._chain.chain import MarkovChain
    from chmm._emissions.base import Emissions
    from chmm._emissions.bernoulli import Bernoulli
    from chmm._emissions.categorical import Categorical
    from chmm._emissions.gamma import Gamma
    from chmm._emissions.gaussian import Gaussian
    from chmm._emissions.independent import Independent
    from chmm._emissions.mixture import GaussianMixture
    from chmm._emissions.multinomial import Multinomial
    from chmm._emissions.poisson import Poisson
    from chmm._emissions.precomputed import Precomputed
    from chmm._emissions.student import StudentT
    from chmm._emissions.von_mises import VonMises
    from chmm._files import load
    from chmm._model import HMM
    from chmm._queries.forecast import Forecast
    from chmm._results import Counts, Path, Sample, ViterbiTable
    from chmm._segments import segments
    from chmm._sequences import Sequences
    from chmm._stream import Stream
    from chmm._tagger.tagger import Tagger
    from chmm._training.baum_welch import baum_welch
    from chmm._training.comparison import Comparison, compare
    from chmm._training.data import Data
    from chmm._training.fit import fit
    from chmm._training.online import OnlineEM
    from chmm._training.prior import Prior
    from chmm._training.result import Fit
    from chmm._training.rules import m_step
    from chmm._training.sources import Batches, Source
    from chmm._training.supervised import fit_supervised

__version__ = "0.1.0"

__all__ = [
    "HMM",
    "Batches",
    "Bernoulli",
    "Categorical",
    "Comparison",
    "ConvergenceWarning",
    "Counts",
    "Data",
    "Emissions",
    "Fit",
    "Forecast",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "ImpossibleSequenceError",
    "Independent",
    "MarkovChain",
    "Multinomial",
    "OnlineEM",
    "Path",
    "Poisson",
    "Precomputed",
    "Prior",
    "Sample",
    "Sequences",
    "Source",
    "Stream",
    "StudentT",
    "Tagger",
    "ViterbiTable",
    "VonMises",
    "baum_welch",
    "compare",
    "fit",
    "fit_supervised",
    "get_include",
    "instruction_set",
    "load",
    "m_step",
    "plot",
    "segments",
]

# Imported on use, to keep `import chmm` quick.
_LAZY = {
    "Batches": "chmm._training.sources",
    "Bernoulli": "chmm._emissions.bernoulli",
    "Categorical": "chmm._emissions.categorical",
    "Comparison": "chmm._training.comparison",
    "Counts": "chmm._results",
    "Data": "chmm._training.data",
    "Emissions": "chmm._emissions.base",
    "Fit": "chmm._training.result",
    "Forecast": "chmm._queries.forecast",
    "Gamma": "chmm._emissions.gamma",
    "Gaussian": "chmm._emissions.gaussian",
    "GaussianMixture": "chmm._emissions.mixture",
    "HMM": "chmm._model",
    "Independent": "chmm._emissions.independent",
    "MarkovChain": "chmm._chain.chain",
    "Multinomial": "chmm._emissions.multinomial",
    "OnlineEM": "chmm._training.online",
    "Path": "chmm._results",
    "Poisson": "chmm._emissions.poisson",
    "Precomputed": "chmm._emissions.precomputed",
    "Prior": "chmm._training.prior",
    "Sample": "chmm._results",
    "Sequences": "chmm._sequences",
    "Source": "chmm._training.sources",
    "Stream": "chmm._stream",
    "StudentT": "chmm._emissions.student",
    "Tagger": "chmm._tagger.tagger",
    "ViterbiTable": "chmm._results",
    "VonMises": "chmm._emissions.von_mises",
    "baum_welch": "chmm._training.baum_welch",
    "compare": "chmm._training.comparison",
    "fit": "chmm._training.fit",
    "fit_supervised": "chmm._training.supervised",
    "load": "chmm._files",
    "m_step": "chmm._training.rules",
    "segments": "chmm._segments",
}


def get_include() -> str:
    """The folder of `chmm.h`, for compiling against the C interface."""
    return os.path.join(os.path.dirname(__file__), "include")


if not TYPE_CHECKING:  # a checker would take any misspelt name for a lazy one

    def __getattr__(name):
        if name in _LAZY:
            return globals().setdefault(name, getattr(importlib.import_module(_LAZY[name]), name))
        if name in ("dask", "plot", "sklearn"):
            return importlib.import_module(f"chmm.{name}")
        raise AttributeError(f"module 'chmm' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
