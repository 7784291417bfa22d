"""Runs each line of the docs' tables of other tools against the tool that it replaces."""

import re
import string
from collections import Counter
from statistics import fmean

import jiwer
import nltk
import pytest
import sacrebleu
import torchmetrics.text
from nltk.translate.gleu_score import corpus_gleu
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from torchmetrics.functional.text import rouge, squad

import tensor_metrics
from tensor_metrics import TextCER, TextCHRF, TextROUGE, TextTER, TextWER
from tensor_metrics.functional import align
from tests.helpers.inputs import ROOT, close
from tests.helpers.synonyms import Thesaurus

PREDS = [
    "The big cats didn't sit on the mat, did they?",
    'She said: "No, thank you."',
    "The U.S. Navy",
    "Yes, that's it.",
    "We're running late. It costs $1,000.50 (or so) in Zürich. Mr. O'Neil waits!",
]
TARGET = [
    "The large cat didn't sit on the mat; did it?",
    'Then she said: "No, thank you!"',
    "the US Navy!",
    "Yes, that's it.",
    "It cost $1,000.50 (or more) in Zurich. We're running late. Mr. O'Neil waited there.",
]
NESTED = [[each] for each in TARGET]
ROUGE_KEYS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def table(heading, path="docs/reference/other-tools.md"):
    """`(theirs, ours)` for each line under a heading. `ours` is None where nothing is offered."""
    page = (ROOT / path).read_text("utf-8")
    rows = re.findall(r"^\| (.*?) \| (.*?) \|", page.split(f"\n## {heading}\n")[1].split("\n## ")[0], re.M)
    return [
        (theirs, None if ours == "Not offered" else ours.strip("`"))
        for cell, ours in rows[1:]
        for theirs in re.findall("`(.*?)`", cell)
    ]


def offered(heading):
    return [
        (theirs, ours, key)
        for theirs, ours in table(heading)
        if ours
        for key in (ROUGE_KEYS if "(key" in ours else [None])
    ]


@pytest.fixture(autouse=True)
def punkt_without_its_data(monkeypatch):
    """NLTK's trained sentence splitter is a download. Both sides get the untrained one."""
    split = nltk.PunktSentenceTokenizer().tokenize
    for module in (nltk, nltk.tokenize):
        monkeypatch.setattr(module, "sent_tokenize", lambda text, language=None: split(text))
    monkeypatch.setattr(rouge, "_ensure_nltk_punkt_is_downloaded", lambda: None)


def by_us(line, key, rows=slice(None)):
    helpers = {"sent_tokenize": nltk.sent_tokenize, "word_tokenize": nltk.word_tokenize}
    metric = eval(line, {**vars(tensor_metrics), **helpers, "wordnet": Thesaurus(), "key": key})
    result = metric(PREDS[rows], TARGET[rows])
    scores = [each.item() for each in result.values()] if isinstance(result, dict) else [result.item()]
    assert all(0 < score < 1 for score in scores)
    return scores


def by_squad(metric):
    said = [{"id": str(row), "prediction_text": text} for row, text in enumerate(PREDS)]
    truth = [{"id": str(row), "answers": {"text": each}} for row, each in enumerate(NESTED)]
    return [score.item() / 100 for score in metric(said, truth).values()]


def test_every_metric_of_torchmetrics_has_a_line():
    assert {theirs.partition("(")[0] for theirs, _ in table("TorchMetrics")} >= {*torchmetrics.text.__all__}


@pytest.mark.parametrize(("theirs", "ours", "key"), offered("TorchMetrics"))
def test_torchmetrics(theirs, ours, key):
    metric = eval(theirs, {**vars(torchmetrics.text), "key": key})
    # The last row has both insertions and deletions, where the page says that these three differ.
    rows = slice(-1 if re.search("MatchErrorRate|WordInfo", theirs) else None)
    if theirs == "SQuAD()":
        expected = by_squad(metric)
    else:
        result = metric(PREDS[rows], NESTED if re.search("BLEU|CHRF|Translation", theirs) else TARGET[rows])
        expected = [(result[f"{key}_fmeasure"] if key else result).item()]
    assert by_us(ours, key, rows) == close(expected)


def squad_words(text):
    bare = "".join(each for each in text.lower() if each not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def squad_v2_scores(said, answers):
    """SQuAD 2.0's rule. A question without an answer has the answer "", which only silence matches."""
    words, truths = squad_words(said), [each for each in map(squad_words, answers) if each] or [[]]

    def f1(truth):
        shared = (Counter(words) & Counter(truth)).total()
        return 2 * shared / (len(words) + len(truth)) if words and truth else float(words == truth)

    return float(words in truths), max(map(f1, truths))


def by_squad_v2(preds=PREDS, answers=NESTED):
    return list(map(fmean, zip(*map(squad_v2_scores, preds, answers), strict=True)))


def mean(score):
    return [fmean(map(score, PREDS, TARGET))]


def by_sacrebleu(metric):
    return [metric.corpus_score(PREDS, [TARGET]).score / 100]


def by_gleu():
    preds, target = ([Tokenizer13a()(text).split() for text in side] for side in (PREDS, TARGET))
    return [corpus_gleu([[each] for each in target], preds)]


def meteor(said, reference):
    return meteor_score([nltk.word_tokenize(reference)], nltk.word_tokenize(said), wordnet=Thesaurus())


# `evaluate` fetches its scripts from the Hub. These are what the scripts call, or else compute the same.
EVALUATE = {
    "sacrebleu": lambda key: by_sacrebleu(sacrebleu.BLEU()),
    "bleu": lambda key: by_sacrebleu(sacrebleu.BLEU(smooth_method="none")),
    "google_bleu": lambda key: by_gleu(),
    "chrf": lambda key: by_sacrebleu(sacrebleu.CHRF()),
    "ter": lambda key: by_sacrebleu(sacrebleu.TER()),
    "rouge": lambda key: mean(lambda said, truth: RougeScorer([key]).score(truth, said)[key].fmeasure),
    "meteor": lambda key: mean(meteor),
    "wer": lambda key: [jiwer.wer(TARGET, PREDS)],
    "cer": lambda key: [jiwer.cer(TARGET, PREDS)],
    "squad": lambda key: by_squad(squad),
    "squad_v2": lambda key: by_squad_v2(),
    "exact_match": lambda key: mean(str.__eq__),
}


@pytest.mark.parametrize(("theirs", "ours", "key"), offered("Hugging Face's `evaluate`"))
def test_evaluate(theirs, ours, key):
    assert by_us(ours, key) == close(EVALUATE[theirs.strip('"')](key))


@pytest.mark.parametrize(
    ("said", "answers", "expected"),
    [
        ("", [], [1, 1]),
        ("The.", [], [1, 1]),
        ("Paris", [], [0, 0]),
        ("", ["Paris"], [0, 0]),
        ("in Paris, in France", ["Paris, France", "in Paris"], [0, 2 / 3]),
    ],
)
def test_squad_v2_with_and_without_an_answer(said, answers, expected):
    scores = eval(dict(table("Hugging Face's `evaluate`"))['"squad_v2"'], vars(tensor_metrics).copy())
    assert by_squad_v2([said], [answers]) == close(expected)
    assert [each.item() for each in scores([said], [{"text": answers}]).values()] == close(expected)


def by_the_guides_line(theirs):
    tool = eval(theirs)
    if theirs.startswith("sacrebleu"):
        return by_sacrebleu(tool)
    if theirs.startswith("RougeScorer"):
        return mean(lambda said, truth: tool.score(truth, said)["rouge2"].fmeasure)
    if theirs.startswith("nltk"):
        return [tool([[each.split()] for each in TARGET], [each.split() for each in PREDS])]
    return [tool(TARGET, PREDS) if theirs.startswith("jiwer") else tool(PREDS, NESTED).item()]


@pytest.mark.parametrize(("theirs", "ours"), table("The same number", "docs/guide/switching.md"))
def test_the_guides_table(theirs, ours):
    assert by_us(ours, None) == close(by_the_guides_line(theirs))


def test_jiwer_counts_phrases_where_confusions_counts_words():
    substitutions, *_ = jiwer.collect_error_counts(jiwer.process_words("a b c d", "a x y d"))
    assert substitutions == {("b c", "x y"): 1}
    assert align(["a x y d"], ["a b c d"]).confusions() == {("b", "x"): 1, ("c", "y"): 1}


def test_where_torchmetrics_differs():
    sides = ["we all sail on friday"], ["we sail on friday night"]
    assert TextWER(measure="mer")(*sides) == close(jiwer.mer(*sides[::-1]))
    assert torchmetrics.text.MatchErrorRate()(*sides) > TextWER(measure="mer")(*sides)
    assert torchmetrics.text.WordInfoLost()(*sides) > TextWER(measure="wil")(*sides)
    assert torchmetrics.text.CharErrorRate()([" a"], ["a"]) > TextCER()([" a"], ["a"])
    chrf, lines = (
        TextCHRF(word_order=2, eps_smoothing=True),
        (["one line\nand more"], [["one line and more"]]),
    )
    assert torchmetrics.text.CHRFScore()(*lines) < chrf(*lines) == 1
    said, reference = "b d b a e", "c b b d b"
    backwards = sacrebleu.TER().sentence_score(reference, [said]).num_edits / len(reference.split())
    assert torchmetrics.text.TranslationEditRate()([said], [[reference]]) == close(backwards)
    forwards = sacrebleu.sentence_ter(said, [reference]).score / 100
    assert TextTER()([said], [reference]) == close(forwards)
    assert forwards != close(backwards)


@pytest.mark.parametrize("space", ["\t", "\n", "\xa0", "\u2009"])
def test_jiwer_keeps_lone_white_space_inside_a_word(space):
    assert TextWER()([f"10{space}km"], ["10 km"]) == 0
    assert (jiwer.wer("10 km", f"10{space}km"), jiwer.wer("10 km", f"10{space * 2}km")) == (1, 0)


def test_cocos_rouge_counts_doubled_spaces():
    theirs = pytest.importorskip("pycocoevalcap.rouge.rouge").Rouge().calc_score(["a  dog"], ["a dog"])
    options = {"beta": 1.2, "accumulate": "max"}
    assert TextROUGE(tokenize="none", **options)(["a  dog"], ["a dog"]) == 1 > theirs
    assert TextROUGE(tokenize=lambda text: text.split(" "), **options)(["a  dog"], ["a dog"]) == close(theirs)


def test_the_default_rouge_keeps_letters_that_rouge_score_drops():
    theirs = RougeScorer(["rouge1"]).score("Bär", "Bör")["rouge1"].fmeasure
    assert (TextROUGE("rouge1")(["Bör"], ["Bär"]), theirs) == (0, 1)
