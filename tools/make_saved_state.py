"""Adds the contract's metrics that are missing to the pinned records of the current format.

Run `python -m tools.make_saved_state`. Records that are there stay: they are what users have saved.
"""

import json

from tensor_metrics.state.saved_format import VERSION
from tests.helpers.contract import METRICS
from tests.helpers.inputs import ROOT


def pinned(metric):
    metric.persistent(True)
    return {"tally": metric.state_dict()["tally"].tolist(), "score": metric.compute().tolist()}


def records(entry):
    """As built by default, and with kept rows, of which one repeats and one has no ID."""
    kept = entry.make(keep_samples=True)
    kept.update(*entry.batch([2, 1, 2]), sample_ids=[2, 1, 2])
    kept.update(*entry.batch([0]))
    return [pinned(entry.fed(range(4))), pinned(kept)]


if __name__ == "__main__":
    path = ROOT / f"tests/cases/saved_state_v{VERSION}.json"
    cases = json.loads(path.read_text()) if path.exists() else {}
    cases |= {name: records(entry) for name, entry in METRICS.items() if name not in cases}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    path.write_text(f"{{\n{lines}\n}}\n")
