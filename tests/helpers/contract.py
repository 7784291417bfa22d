"""The metrics that the contract suite and the distributed tests cover. A new one joins with one line."""

from dataclasses import dataclass, field

import tensor_metrics as tm
from tensor_metrics.text import TextBLEU, TextCER, TextCHRF, TextCIDEr, TextMETEOR, TextROUGE, TextWER

from . import oracles
from .inputs import RULE, padded, similar_rows
from .own_scores import TensorExcess, TensorNovelty

ROWS = 11
PREDS, TARGET = similar_rows(ROWS, 14, seed=3, words=5)
PREDS[4], PREDS[7] = [], PREDS[6]
TEXTS = [list(map(oracles.text, references)) for references in TARGET]


def first_word(text):
    """Whole rows never match exactly, but some begin alike."""
    return text.split()[:1]


@dataclass
class Entry:
    metric: type
    options: dict
    other: dict = field(default_factory=lambda: {"ignore_token_ids": [3]})
    """Options that change the state."""
    first_reference_only: bool = False

    def make(self, **more):
        return self.metric(**{**self.options, **more})

    def batch(self, rows=range(ROWS), device="cpu"):
        preds, target = [PREDS[row] for row in rows], [TARGET[row] for row in rows]
        if self.first_reference_only:
            target = [references[:1] for references in target]
        if self.metric.__name__.startswith("Text") or "tokenize" in self.options:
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
    "length": Entry(tm.TensorLength, RULE),
    "error rate": Entry(tm.TensorErrorRate, RULE, first_reference_only=True),
    "match error rate": Entry(tm.TensorErrorRate, {**RULE, "measure": "mer"}),
    "cider": Entry(tm.TensorCIDEr, {**RULE, "corpus": TARGET}, {"corpus": TARGET[1:]}),
    "text rougeLsum": Entry(TextROUGE, {"rouge_key": "rougeLsum", "separator_tokens": "5"}, {"beta": 1.2}),
    "text meteor": Entry(TextMETEOR, {}, {"use_stemmer": False}),
    "text wer": Entry(TextWER, {"reduction": "mean"}, {"normalize": str.title}, first_reference_only=True),
    "text wil": Entry(TextWER, {"measure": "wil", "reduction": "mean"}, {"measure": "deletions"}),
    "text cer": Entry(TextCER, {}, {"tokenize": "char"}, first_reference_only=True),
    "text cider": Entry(TextCIDEr, {"corpus": TEXTS}, {"corpus": TEXTS[1:]}),
    "text ter": Entry(tm.TextTER, {}, {"tokenize": "13a"}),
    "text exact match": Entry(tm.TextExactMatch, {"tokenize": first_word}, {"normalize": "no-punctuation"}),
    "text f1": Entry(tm.TextF1, {}, {"normalize": "no-punctuation"}),
    "a user's": Entry(TensorNovelty, RULE, {"n_gram": 3}),
    "a user's, signed": Entry(TensorExcess, RULE, {"scale": 2.0}),
    "text self": Entry(tm.TensorSelfBLEU, {"tokenize": "words"}, {"tokenize": "characters"}),
}
BLEU = METRICS["bleu"]
BY_ROW = [name for name, entry in METRICS.items() if not issubclass(entry.metric.score_type, tm.SetScore)]
