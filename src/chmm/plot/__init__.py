"""Pictures of models and their answers. They need matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. A state has the same
colour in all of them.
"""

from chmm.plot._checking import emissions, residuals, training
from chmm.plot._diagram import transitions
from chmm.plot._series import posteriors, states

__all__ = ["emissions", "posteriors", "residuals", "states", "training", "transitions"]
