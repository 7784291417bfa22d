"""The keys of metrics that a collection is given in a list."""

import inspect
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from torchmetrics import Metric

from ..support.fingerprint import name_of


def member_keys(new: Sequence[Metric], members: Mapping[str, Metric]) -> list[str]:
    """A key for each new metric: its class's name, then what tells it from the others of that name.

    Where no option does, it is a number.
    """
    everyone = [*members.values(), *new]
    claims = Counter([*members, *(type(each).__name__ for each in new)])
    names = []
    for metric in new:
        name = type(metric).__name__
        if claims[name] > 1:
            peers = [each for each in everyone if type(each) is type(metric)]
            if sum(each is metric for each in peers) > 1:
                raise ValueError(f"One {name} is listed twice, and would count a batch twice. Clone it.")
            name = "_".join([name, *_differences(metric, peers)])
        names.append(name)

    claims, keys = Counter([*members, *names]), list[str]()
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        free = (key for key in numbered if key not in claims and key not in keys)
        keys.append(name if claims[name] == 1 else next(free))
    return keys


def _differences(metric: Metric, peers: Sequence[Metric]) -> list[str]:
    """The metric's spelling of each option that its peers do not all share."""
    options = inspect.signature(type(metric)).parameters
    differing = [name for name in options if len({_spelt(each, name) for each in peers}) > 1]
    return [spelling for name in differing if (spelling := _spelt(metric, name))]


def _spelt(metric: Metric, option: str) -> str:
    """An option as part of a key. Empty if it is off, or has no short spelling, as a corpus has none."""
    value: Any = vars(metric).get(option)
    value = name_of(getattr(value, "name_or_path", value))
    if isinstance(value, bool):
        value = option if value else ""
    elif isinstance(value, int | float):
        value = f"{option}_{value:g}"
    elif isinstance(value, str) and value == "none":
        value = f"{option}_none"
    # A module's name may hold no dot, and loggers refuse most other punctuation.
    return re.sub(r"[^\w-]+", "_", value).strip("_") if isinstance(value, str) else ""
