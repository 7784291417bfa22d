"""Takes a metric through a checkpoint file, as part of a model."""

import io

import torch


def saved(metric):
    metric.persistent(True)
    file = io.BytesIO()
    torch.save(torch.nn.ModuleDict({"metric": metric}).state_dict(), file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def loaded(metric, state):
    torch.nn.ModuleDict({"metric": metric}).load_state_dict(state)
    return metric
