"""Outside tools and naive counters, on clean lists of IDs or on texts. Nothing here imports the package."""

import warnings
from collections import Counter
from types import SimpleNamespace

import pytest
from nltk.translate import bleu_score, gleu_score, meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

UNKNOWN_PRED, UNKNOWN_TARGET = "?pred", "?target"


def clean(row, stand_in=UNKNOWN_PRED, pad=(0,), eos=(1,), unknown=(2,)):
    kept = []
    for token in row:
        if token in eos and kept:
            break
        if token >= 0 and token not in pad and token not in eos:
            kept.append(stand_in if token in unknown else token)
    return kept


def present(references):
    return [reference for reference in references if reference] or [[]]


def cleaned(preds, target, **rule):
    """Predictions, and each one's references without the absent ones."""
    return (
        [clean(row, **rule) for row in preds],
        [present([clean(row, UNKNOWN_TARGET, **rule) for row in rows]) for rows in target],
    )


def ngrams(row, n):
    return [tuple(row[start : start + n]) for start in range(len(row) - n + 1)]


def match_flags(row, references, n):
    allowed, seen, flags = Counter(), Counter(), []
    for reference in references:
        allowed |= Counter(ngrams(reference, n))
    for gram in ngrams(row, n):
        flags.append(seen[gram] < allowed[gram])
        seen[gram] += 1
    return flags


def lcs(first, second):
    above = [0] * (len(second) + 1)
    for token in first:
        row = [0]
        for column, other in enumerate(second):
            row.append(above[column] + 1 if token == other else max(above[column + 1], row[-1]))
        above = row
    return above[-1]


def text(row):
    return " ".join(map(str, row))


def bleu(preds, target, *, corpus, convention="sacrebleu", n_gram=4, smoothing="auto", **options):
    """The BLEU of all the rows together, under the defaults for a corpus or for a sentence."""
    value, effective = options.get("smoothing_value"), options.get("effective_order")
    if convention == "nltk":
        methods = {"auto": 0, "none": 0, "floor": 1, "add-k": 2, "exp": 3, "method4": 4}
        smoother = bleu_score.SmoothingFunction(epsilon=0.1 if value is None else value)
        weights = tuple(options.get("weights") or [1 / n_gram] * n_gram)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            method = getattr(smoother, f"method{methods[smoothing]}")
            return bleu_score.corpus_bleu(target, preds, weights, method, bool(effective)) if preds else 0
    scorer = BLEU(
        tokenize="none",
        force=True,
        max_ngram_order=n_gram,
        smooth_method="exp" if smoothing == "auto" else smoothing,
        smooth_value=value,
        effective_order=not corpus if effective is None else effective,
    )
    if not preds:
        return 0
    streams = [
        [text(rows[index]) if index < len(rows) else None for rows in target]
        for index in range(max(map(len, target)))
    ]
    return scorer.corpus_score(list(map(text, preds)), streams).score / 100


def sentence_bleus(preds, target, **options):
    return [bleu([row], [rows], corpus=False, **options) for row, rows in zip(preds, target, strict=True)]


def rouge(row, references, key, separator=None, accumulate="best"):
    def lines(tokens):
        return text("\n" if token == separator else token for token in tokens)

    scorer = RougeScorer([key], tokenizer=SimpleNamespace(tokenize=str.split))
    references = present([each for each in references if set(each) - {separator}])
    if accumulate == "best":
        return list(scorer.score_multi(list(map(lines, references)), lines(row))[key])
    scores = [scorer.score(lines(reference), lines(row))[key] for reference in references]
    return [sum(measure) / len(scores) for measure in zip(*scores, strict=True)]


def meteor(row, references, stem=str, **options):
    stemmer, wordnet = SimpleNamespace(stem=stem), SimpleNamespace(synsets=lambda word: [])
    return meteor_score.meteor_score(
        references, row, preprocess=str, stemmer=stemmer, wordnet=wordnet, **options
    )


def gleu(preds, target, **options):
    return gleu_score.corpus_gleu(target, preds, **options)


def on_texts(scorer, preds, target, has_tokens):
    kept = [[text for text in rows if text is not None and has_tokens(text)] or [""] for rows in target]
    streams = [[rows[at] if at < len(rows) else None for rows in kept] for at in range(max(map(len, kept)))]
    return scorer.corpus_score(preds, streams).score / 100


def coco_cider(preds, target):
    scorer = pytest.importorskip("pycocoevalcap.cider.cider").Cider()
    return scorer.compute_score(dict(enumerate(target)), {at: [row] for at, row in enumerate(preds)})[
        1
    ].tolist()
