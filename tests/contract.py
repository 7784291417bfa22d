"""The metrics that the contract suite and the distributed tests cover. A new one joins with one line."""

from dataclasses import dataclass, field

import tensor_metrics as tm
from tensor_metrics.text import TextBLEU, TextCHRF

from . import oracles
from .inputs import RULE, padded, similar_rows

ROWS = 11
PREDS, TARGET = similar_rows(ROWS, 14, seed=3, words=5)
PREDS[4], PREDS[7] = [], PREDS[6]


@dataclass
class Entry:
    metric: type
    options: dict
    other: dict = field(default_factory=lambda: {"ignore_token_ids": [3]})
    """Options that change the state."""

    def make(self, **more):
        return self.metric(**{**self.options, **more})

    def batch(self, rows=range(ROWS), device="cpu"):
        preds, target = [PREDS[row] for row in rows], [TARGET[row] for row in rows]
        if self.metric in (TextBLEU, TextCHRF):
            return list(map(oracles.text, preds)), [list(map(oracles.text, each)) for each in target]
        return padded(preds, device), padded(target, device)

    def fed(self, *batches, **more):
        metric = self.make(**more)
        for rows in batches or [range(ROWS)]:
            metric.update(*self.batch(rows))
        return metric

    def expected(self, rows=range(ROWS)):
        return self.fed(rows).compute()


METRICS = {
    "bleu": Entry(tm.TensorBLEU, RULE),
    "bleu mean": Entry(tm.TensorBLEU, {**RULE, "reduction": "mean"}, {"smoothing": "floor"}),
    "bleu none": Entry(tm.TensorBLEU, {**RULE, "reduction": "none"}),
    "rouge2": Entry(tm.TensorROUGE, {**RULE, "rouge_key": "rouge2"}, {"accumulate": "avg"}),
    "rougeL none": Entry(tm.TensorROUGE, {**RULE, "reduction": "none"}, {"rouge_key": "rouge1"}),
    "rougeLsum": Entry(tm.TensorROUGE, {**RULE, "rouge_key": "rougeLsum", "separator_token_ids": 5}),
    "meteor": Entry(
        tm.TensorMETEOR, {**RULE, "stem_table": [0, 1, 2, 3, 3]}, {"stem_table": [0, 1, 2, 3, 4, 3]}
    ),
    "pool": Entry(tm.TensorPoolBLEU, {**RULE, "references": TARGET[0]}, {"references": TARGET[1]}),
    "self": Entry(tm.TensorSelfBLEU, RULE),
    "self none": Entry(tm.TensorSelfBLEU, {**RULE, "reduction": "none"}),
    "distinct": Entry(tm.TensorDistinct, RULE),
    "dureader": Entry(tm.TensorDuReaderBLEU, RULE),
    "text bleu": Entry(TextBLEU, {}, {"lowercase": True}),
    "text chrf": Entry(TextCHRF, {"word_order": 2, "reduction": "mean"}, {"beta": 1}),
    "gleu": Entry(tm.TensorGLEU, RULE),
}
