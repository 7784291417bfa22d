"""Pins the states that a release saves, for metrics whose defaults or tokens have changed since.

With that release's package first on the path, run `python -m tools.pin_earlier_states NAME`, where NAME is a
module of `tests/helpers`, such as `earlier_states`. It writes `tests/cases/NAME.json`.
"""

import json
import sys
from importlib import import_module

from tests.helpers.inputs import ROOT


def record(metric, batch):
    metric.update(*batch)
    metric.persistent(True)
    return {"tally": metric.state_dict()["tally"].tolist(), "score": metric.compute().item()}


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    cases = import_module(f"tests.helpers.{name}").to_pin()
    lines = [f"{json.dumps(case)}: {json.dumps(record(*each))}" for case, each in cases.items()]
    (ROOT / f"tests/cases/{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
