"""Real translations, against the outside tools. `tests/helpers/wmt24.py` says how to point at the files."""

from functools import partial
from itertools import pairwise

import jiwer
import lightning
import pytest
import torch
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

from tensor_metrics import MetricCollection, TensorBLEU, use_backend
from tensor_metrics.functional import align, pairwise_chrf, sentence_meteor, sentence_rouge
from tensor_metrics.text import TextBLEU, TextCER, TextCHRF, TextCIDEr, TextMETEOR, TextROUGE, TextWER
from tests.helpers import oracles
from tests.helpers.decoding import TOKENIZERS, check_against_decoding, cut_and_random_rows
from tests.helpers.gpu import CUDA
from tests.helpers.inputs import QUIET, close, load_tokenizer, padded
from tests.helpers.paired_systems import check_against_sacrebleu, check_report
from tests.helpers.processes import on_ranks
from tests.helpers.synonyms import wordnet
from tests.helpers.wmt24 import FOLDER, SYSTEMS, decoded, lines, references, token_ids

pytestmark = pytest.mark.skipif(not FOLDER, reason="TENSOR_METRICS_WMT24 is not set")
PERIOD = 5


class Validator(lightning.LightningModule):
    def __init__(self, tokenizer):
        super().__init__()
        self.bleu = TensorBLEU(tokenizer=tokenizer)

    def validation_step(self, batch):
        self.bleu.update(*batch)
        self.log("bleu", self.bleu)


@pytest.mark.parametrize("system", SYSTEMS)
def test_bleu_through_lightning(t5_tokenizer, system):
    preds, target = token_ids(t5_tokenizer, system)
    batches = [
        (padded(preds[at : at + 32], fill=0), padded(target[at : at + 32])) for at in range(0, len(preds), 32)
    ]
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    (logged,) = lightning.Trainer(**QUIET).validate(Validator(t5_tokenizer), loader, verbose=False)
    expected = oracles.bleu(*oracles.cleaned(preds, target), corpus=True)
    print(f"{system}: {logged['bleu']:.7f}, sacreBLEU {expected:.7f}")
    assert logged["bleu"] == close(expected)


class BothValidator(Validator):
    def __init__(self, tokenizer):
        super().__init__(tokenizer)
        classes = {"ids": TensorBLEU, "words": TextBLEU, "chrf": TextCHRF}
        self.scores = MetricCollection({name: cls(tokenizer=tokenizer) for name, cls in classes.items()})

    def validation_step(self, batch):
        super().validation_step(batch)
        self.scores.update(*batch)
        self.log_dict(self.scores)


def collated(rows):
    preds, target = zip(*rows, strict=True)
    return padded(list(preds), fill=0), padded(list(target))


def validated(rank, world, rows):
    loader = torch.utils.data.DataLoader(rows, 32, collate_fn=collated)
    trainer = lightning.Trainer(strategy="ddp", devices=world, **QUIET)
    with use_backend("numba"):
        return trainer.validate(BothValidator("google-t5/t5-small"), loader, verbose=False)[0]


@pytest.mark.xdist_group("ranks")
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_collection_through_lightning_on_two_ranks(two_ranks, t5_tokenizer, system):
    # Without the first line, which is no translation, the sampler must repeat a row.
    preds, target = (side[1:] for side in token_ids(t5_tokenizer, system))
    said, streams = decoded(t5_tokenizer, preds, target)
    on_ids = oracles.bleu(*oracles.cleaned(preds, target), corpus=True)
    words, chrf = (each().corpus_score(said, streams).score / 100 for each in (BLEU, CHRF))
    expected = {"bleu": on_ids, "ids": on_ids, "words": words, "chrf": chrf}
    print(system, expected)
    assert two_ranks.run(validated, list(zip(preds, target, strict=True))) == [close(expected)] * 2


@pytest.mark.gpu
@pytest.mark.parametrize("key", ["rouge1", "rouge2", "rougeL", "rougeLsum", "meteor"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_rouge_and_meteor(t5_tokenizer, system, key):
    preds, target = token_ids(t5_tokenizer, system)
    pairs, separator = (
        list(zip(*oracles.cleaned(preds, target), strict=True)),
        PERIOD if key == "rougeLsum" else None,
    )
    if key == "meteor":
        expected, score = [oracles.meteor(*pair) for pair in pairs], sentence_meteor
    else:
        expected = [oracles.rouge(*pair, key, separator) for pair in pairs]

        def score(*sides, **options):
            return torch.stack(sentence_rouge(*sides, key, separator_token_ids=separator, **options), dim=1)

    # The interpreter takes about a second for a row.
    for backend, step in (("numba", 1), ("torch", 1), ("triton", 1 if CUDA else 100)):
        device = "cuda" if CUDA and backend != "numba" else "cpu"
        with use_backend(backend):
            scores = score(padded(preds[::step], device), target[::step], tokenizer=t5_tokenizer)
        torch.testing.assert_close(scores.cpu(), torch.tensor(expected[::step]), atol=1e-6, rtol=0)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(TextBLEU, BLEU), (TextCHRF, CHRF), (partial(TextCHRF, word_order=2), partial(CHRF, word_order=2))],
)
def test_text(ours, theirs, count):
    outputs, streams = [lines(f"systems/{system}") for system in SYSTEMS], references()[:count]
    for output in outputs:
        score = ours()(output, [list(row) for row in zip(*streams, strict=True)])
        assert score.item() == close(theirs().corpus_score(output, streams).score / 100)
    check_against_sacrebleu(partial(ours, keep_samples=True), theirs(), outputs, streams)


@pytest.mark.parametrize("name", TOKENIZERS)
def test_ids_score_as_their_text(name):
    tokenizer = load_tokenizer(name)
    preds, target = (tokenizer(lines(side))["input_ids"] for side in ("systems/ONLINE-B", "reference-a"))
    print(name, check_against_decoding(tokenizer, preds, target))
    for rows in cut_and_random_rows(tokenizer, preds[:250]):
        check_against_decoding(tokenizer, rows, target[:250])


def test_rouge_lsum_and_meteor_on_english():
    """The source has one text, so each line is scored against itself with its neighbour's ending."""
    target = [line.replace(". ", ".\n") for line in lines("source")]
    preds = [
        other[len(other) // 2 :] + row[: len(row) // 2]
        for row, other in zip(target[1:], target, strict=False)
    ]
    scorer, target = RougeScorer(["rougeLsum"], use_stemmer=True), target[1:]
    expected = [each["rougeLsum"].fmeasure for each in map(scorer.score, target, preds)]
    options = {"tokenize": "rouge-score", "reduction": "none"}
    assert TextROUGE("rougeLsum", use_stemmer=True, **options)(preds, target).tolist() == close(expected)
    split, reader = RougeScorer([])._tokenizer.tokenize, wordnet("WordNet")
    expected = [meteor_score([split(each)], split(row)) for row, each in zip(preds, target, strict=True)]
    assert TextMETEOR(reader, **options)(preds, target).tolist() == close(expected)
    assert TextMETEOR(**options)(preds, target).tolist() != close(expected)


def spaced(name):
    return [" ".join(line.split()) for line in lines(name)]


@pytest.mark.parametrize("system", SYSTEMS)
def test_edits_equal_jiwers(system):
    names, kinds = (f"systems/{system}", "reference-a"), ["hits", "substitutions", "deletions", "insertions"]
    (preds, target), normalised = map(lines, names), list(map(spaced, names))
    for tokenize, process, sides in (
        ("none", jiwer.process_words, (preds, target)),
        ("characters", jiwer.process_characters, normalised),
    ):
        result = align(*sides, tokenize=tokenize)
        expected = [process([reference], [said]) for said, reference in zip(*normalised, strict=True)]
        for kind in kinds:
            assert getattr(result, kind).tolist() == [getattr(row, kind) for row in expected]
    whole = jiwer.process_words(*normalised[::-1])
    for measure in ("mer", "wil"):
        metric = TextWER(measure=measure)
        assert metric(preds, target).item() == close(getattr(whole, measure))
        assert metric.compute_sums().tolist() == [getattr(whole, kind) for kind in kinds]


def speech_and_caption_scores(rank, world, folder):
    """Uneven shares, in uneven batches."""
    preds, first, second = map(spaced, ("systems/Occiglot", "reference-a", "reference-b"))
    both = list(zip(first, second, strict=True))
    metrics = [
        (TextWER(), first),
        (TextCER(), first),
        (TextCIDEr(both, tokenize="none"), both),
        (TextCHRF(), both),
    ]
    cuts = [[0, 1, 30, 700], [700, 998], []][rank] if world > 1 else [0, 998]
    for metric, target in metrics:
        for start, stop in pairwise(cuts):
            metric.update(preds[start:stop], target[start:stop])
    return [metric.compute().item() for metric, _ in metrics]


def test_error_rates_and_cider_in_one_process_and_on_three_ranks(tmp_path):
    preds, first, second = map(spaced, ("systems/Occiglot", "reference-a", "reference-b"))
    expected = [
        jiwer.wer(first, preds),
        jiwer.cer(first, preds),
        sum(oracles.coco_cider(preds, list(map(list, zip(first, second, strict=True))))) / len(preds),
        CHRF().corpus_score(preds, [first, second]).score / 100,
    ]
    print(expected)
    results = [speech_and_caption_scores(0, 1, None), *on_ranks(3, speech_and_caption_scores, tmp_path)]
    assert results == [close(expected)] * 4


def test_pairwise_chrf_equals_fastchrf():
    groups = list(map(list, zip(*(lines(f"systems/{system}") for system in SYSTEMS), strict=True)))
    expected = torch.tensor(pytest.importorskip("fastchrf").pairwise_chrf(groups, groups)) / 100
    torch.testing.assert_close(pairwise_chrf(groups, groups), expected, atol=1e-6, rtol=0)


def test_the_table_of_systems():
    check_report({system: lines(f"systems/{system}") for system in SYSTEMS}, references()[:1])
