"""Training, scoring and decoding on a Dask bag of sequences or a partitioned DataFrame."""

from chmm.dask._inference import filter, log_likelihood, posteriors, viterbi
from chmm.dask._training import Partitions, baum_welch, fit

__all__ = ["Partitions", "baum_welch", "filter", "fit", "log_likelihood", "posteriors", "viterbi"]
