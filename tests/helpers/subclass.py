"""A user's subclass of a metric, and the result that it must give."""

import torch
import torchmetrics

import tensor_metrics as tm

from .contract import BLEU
from .inputs import RULE


class Tracking(tm.TensorBLEU):
    """A user's subclass, with a state of each kind."""

    def __init__(self, **options):
        super().__init__(**RULE, **options)
        self.add_state("rows", torch.tensor(0), "sum")
        self.add_state("largest", torch.tensor(0), "max")
        self.add_state("sizes", [], "cat")

    def update(self, preds, target):
        self.rows += len(preds)
        self.largest = self.largest.clamp(min=len(preds))
        self.sizes.append(torch.tensor([float(len(preds))]))
        super().update(preds, target)

    def compute(self):
        sizes = torchmetrics.utilities.dim_zero_cat(self.sizes)
        return torch.stack([super().compute(), self.rows, self.largest, sizes.sum()])


def tracked(rows, largest):
    return torch.tensor([BLEU.expected(rows), len(rows), largest, len(rows)])
