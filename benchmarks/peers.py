"""The other tools, each given its input ready in its own format."""

from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from nltk.translate import bleu_score, meteor_score
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_char import TokenizerChar
from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

from .measure import Contender

Lists = list[list[Any]]

# On rows of four tokens or more, this is sacreBLEU's default smoothing too.
EXP = bleu_score.SmoothingFunction().method3
_REMEMBERING = Tokenizer13a, TokenizerRegexp, TokenizerZh, TokenizerV14International, TokenizerChar


def as_text(rows: Lists) -> list[str]:
    return [" ".join(map(str, row)) for row in rows]


def nltk_loop(preds: Lists, target: Lists) -> Contender:
    def call() -> list[float]:
        pairs = zip(preds, target, strict=True)
        return [
            bleu_score.sentence_bleu([reference], row, smoothing_function=EXP) for row, reference in pairs
        ]

    return Contender("NLTK", call)


def nltk_meteor(preds: Lists, target: Lists) -> Contender:
    exact_stage = {"stemmer": SimpleNamespace(stem=str), "wordnet": SimpleNamespace(synsets=lambda word: [])}
    pairs = [
        ([reference.split()], row.split())
        for row, reference in zip(*map(as_text, (preds, target)), strict=True)
    ]
    return Contender("NLTK", lambda: [meteor_score.meteor_score(*pair, str, **exact_stage) for pair in pairs])


def uncached(call: Callable[[], object]) -> Callable[[], object]:
    """sacreBLEU's tokenizers remember each line, which a real run sees only once."""

    def fresh() -> object:
        for tokenizer in _REMEMBERING:
            tokenizer.__call__.cache_clear()
        return call()

    return fresh


def optional(
    name: str, module: str, make: Callable[[], Callable[[], Any]], too_slow: bool = False, **more: Any
) -> Contender:
    """A peer that is skipped if it is not installed, or too slow for this size."""
    reason = "not installed" if find_spec(module) is None else "too slow at this size" if too_slow else None
    return Contender(name, (lambda: None) if reason else make(), skipped=reason, **more)
