"""Emission families as their constructors' arguments."""

from typing import Any

import chmm
from chmm._emissions.base import Emissions
from chmm._files import values
from chmm._files.container import Arrays
from chmm._files.values import field

# These names are part of the format: a class that is renamed must keep its entry.
CLASSES = {
    "bernoulli": "Bernoulli",
    "categorical": "Categorical",
    "gamma": "Gamma",
    "gaussian": "Gaussian",
    "gaussian_mixture": "GaussianMixture",
    "independent": "Independent",
    "multinomial": "Multinomial",
    "poisson": "Poisson",
    "precomputed": "Precomputed",
    "student_t": "StudentT",
    "von_mises": "VonMises",
}


def described(family: Any, arrays: Arrays, depth: int = 0) -> dict[str, Any]:
    kind = type(family)
    name = next((key for key, own in CLASSES.items() if own == kind.__name__), None)
    if name is None or getattr(chmm, CLASSES[name]) is not kind:
        raise TypeError(
            f"{kind.__name__} is not a built-in family, and a file holds no code; "
            "pickle the model, or store the family's parameters"
        )
    _limit(depth)
    if name == "independent":
        members = [described(member, arrays, depth + 1) for member in family.families]
        return {"family": name, "members": members}
    options = dict(family.options)
    if "symbols" in options:
        options["symbols"] = values.written("symbols", options["symbols"])
    parameters = {key: arrays.add(array) for key, array in family.parameters.items()}
    return {"family": name, "parameters": parameters, "options": options}


def rebuilt(record: Any, arrays: Arrays, n_states: int, depth: int = 0) -> Emissions:
    name = field(record, "family", str)
    if name not in CLASSES:
        raise ValueError(f"this release has no family {name!r:.80}; a newer chmm may have it")
    _limit(depth)
    if name == "independent":
        members = field(record, "members", list)
        return chmm.Independent([rebuilt(own, arrays, n_states, depth + 1) for own in members])
    options = dict(field(record, "options", dict))
    if "symbols" in options:
        options["symbols"] = values.read(field(options, "symbols", list))
    # The one size that no array vouches for.
    if options.get("n_states", n_states) != n_states:
        raise ValueError(f"its emissions have {options['n_states']!r:.40} states, not {n_states}")
    parameters = {key: arrays.take(at) for key, at in field(record, "parameters", dict).items()}
    family: Emissions = getattr(chmm, CLASSES[name]).from_parameters(parameters, options)
    return family


def _limit(depth: int) -> None:
    if depth > values.DEEPEST:
        raise ValueError(f"a file nests families at most {values.DEEPEST} deep")
