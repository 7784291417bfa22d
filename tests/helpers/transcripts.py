"""Teacher-forced chats and transcripts, and every way to score them."""

import torch

from tensor_metrics import MetricCollection, TensorBLEU, TensorROUGE
from tensor_metrics.functional import (
    bleu_token_rewards,
    corpus_bleu,
    sentence_bleu,
    sentence_chrf,
    sentence_rouge,
)
from tensor_metrics.text import TextBLEU, TextCHRF, TextWER


def predicting(ids):
    """The logits of a causal model that predicts each next ID."""
    ids = torch.tensor([[*ids[1:], 0]])
    return torch.zeros(*ids.shape, ids.max() + 1).scatter_(2, ids[..., None], 1)


def kept(row):
    return row[row >= 0].tolist()


def scorers(tokenizer, **options):
    options["tokenizer"] = tokenizer
    functions = [
        sentence_bleu,
        corpus_bleu,
        sentence_chrf,
        lambda *pair, **more: sentence_rouge(*pair, **more)[2],
    ]
    yield from (lambda *pair, function=function: function(*pair, **options) for function in functions)
    yield from (metric(**options) for metric in (TensorBLEU, TensorROUGE, TextBLEU, TextCHRF))
    yield lambda *pair: 1 - TextWER(**options)(*pair)
    yield lambda *pair: MetricCollection({"bleu": TextBLEU(**options)})(*pair)["bleu"]
    yield lambda *pair: bleu_token_rewards(*pair, **options).sum()
