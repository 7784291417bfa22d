"""The scores to publish, from strings and from token IDs, and in a training step.

These download t5-small, and Whisper's tokenizer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import count
from statistics import fmean
from time import perf_counter
from typing import Any

import jiwer
import torch
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from tensor_metrics import MetricCollection, TensorBLEU, paired_test
from tensor_metrics.functional import teacher_forced
from tensor_metrics.rewards import BLEUReward
from tensor_metrics.text import TextBLEU, TextCHRF, TextROUGE, TextWER

from .inputs import checked_by
from .measure import Contender, Row, format_row, race
from .peers import optional, uncached
from .workloads import Workload, t5_tokenizer

ROUGE_KEYS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
SIZES = {1: "1 sentence", 8: "8 sentences", 3000: "3,000 sentences"}


def updating(metric: Any, *batch: Any, name: str = "tensor_metrics") -> Contender:
    """Times `update`. The result that is checked is that of one batch."""

    def read(_: None) -> Any:
        metric.reset()
        metric.update(*batch)
        result = metric.compute()
        return list(result.values()) if isinstance(result, dict) else result

    return Contender(name, partial(metric.update, *batch), read)


def with_sacrebleu(name: str, scorer: Callable[[], Any], sides: Callable[[], Any]) -> Contender:
    def call() -> float:
        preds, target = sides()
        return scorer().corpus_score(preds, [target]).score / 100

    return Contender(name, uncached(call))


def from_strings(preds: list[str], target: list[str], size: str) -> Iterator[Row]:
    def bleuscore() -> Callable[[], Any]:
        from bleuscore import compute

        nested = [[text] for text in target]
        return lambda: compute(nested, preds)["bleu"]

    for name, theirs, ours in (
        ("BLEU", BLEU, TextBLEU()),
        ("chrF", CHRF, TextCHRF()),
        ("chrF++", partial(CHRF, word_order=2), TextCHRF(word_order=2)),
    ):
        # bleuscore does not smooth as sacreBLEU does, which shows on a few rows.
        others = [optional("bleuscore", "bleuscore", bleuscore)] * (name == "BLEU" and len(preds) > 100)
        first = with_sacrebleu("sacreBLEU", theirs, lambda: (preds, target))
        yield from race(f"{name} of {size}", [first, *others, updating(ours, preds, target)])

    score = RougeScorer(["rougeL"]).score
    rouge_score = Contender(
        "rouge-score",
        lambda: list(map(score, target, preds)),
        lambda rows: fmean(row["rougeL"].fmeasure for row in rows),
    )
    rouge_l = updating(TextROUGE(tokenize="rouge-score"), preds, target)
    yield from race(f"ROUGE-L of {size}", [rouge_score, rouge_l])
    wer = Contender("jiwer", partial(jiwer.wer, target, preds))
    yield from race(f"WER of {size}", [wer, updating(TextWER(), preds, target)])


def from_ids(preds: list[str], target: list[str], case: str, tokenizer: Any) -> Iterator[Row]:
    ids = [tokenizer(side, padding=True, return_tensors="pt")["input_ids"] for side in (preds, target)]
    theirs = with_sacrebleu(
        "batch_decode and sacreBLEU",
        BLEU,
        lambda: [tokenizer.batch_decode(side, skip_special_tokens=True) for side in ids],
    )
    # `batch_decode` drops a reference's unknown tokens, which we would keep.
    unknown = {tokenizer.unk_token_id} - {tokenizer.eos_token_id}
    yield from race(case, [theirs, updating(TextBLEU(tokenizer=tokenizer, ignore_token_ids=unknown), *ids)])


def at_each_size(preds: list[str], target: list[str]) -> Iterator[Row]:
    tokenizers = {"T5": t5_tokenizer(), "Whisper": AutoTokenizer.from_pretrained("openai/whisper-tiny")}
    for rows, size in SIZES.items():
        sides = preds[-rows:], target[-rows:]
        yield from from_strings(*sides, size)
        for name, tokenizer in tokenizers.items():
            yield from from_ids(*sides, f"BLEU of {rows:,} × {name}'s IDs", tokenizer)


def like_chinese(*sides: list[str]) -> list[list[str]]:
    """Each word as one or two of 3,500 Han characters, without spaces. Other tokens stay as they are."""
    ranks: defaultdict[str, int] = defaultdict(count().__next__)

    def han(word: str) -> str:
        letters = word.rstrip(".,")
        if not letters.isalpha():
            return word
        characters = (chr(0x4E00 + ranks[part] % 3500) for part in (letters[:4], letters[4:]) if part)
        return "".join(characters) + word[len(letters) :].replace(".", "。").replace(",", "，")

    return [["".join(map(han, text.split())) for text in side] for side in sides]


def other_splitters(preds: list[str], target: list[str]) -> Iterator[Row]:
    chinese = like_chinese(preds, target)
    for name, sides in (("zh", chinese), ("intl", [preds, target]), ("char", [preds, target])):
        theirs = with_sacrebleu("sacreBLEU", partial(BLEU, tokenize=name), sides.copy)
        yield from race(f'BLEU of 3,000 under "{name}"', [theirs, updating(TextBLEU(tokenize=name), *sides)])


def decoding_table(preds: list[str], target: list[str]) -> Iterator[Row]:
    tokenizer = t5_tokenizer()
    ids = tokenizer(preds[:1], return_tensors="pt")["input_ids"]
    fresh, start = TextBLEU(tokenizer=deepcopy(tokenizer)), perf_counter()
    fresh.update(ids, target[:1])
    row = {
        "case": "t5-small's table",
        "contender": "tensor_metrics",
        "median_ms": round(1e3 * (perf_counter() - start)),
    }
    print(format_row(row))
    yield row


def rouge(preds: list[str], target: list[str]) -> Iterator[Row]:
    preds, target = (
        ["\n".join(side[at : at + 4]) for at in range(0, len(side), 4)] for side in (preds, target)
    )

    def rouge_score_rs() -> Callable[[], Any]:
        from rouge_score_rs import rouge_scorer

        return partial(rouge_scorer.RougeScorer(ROUGE_KEYS, use_stemmer=True).score_batch, target, preds)

    def means(rows: list[Any]) -> list[float]:
        return [sum(row[key].fmeasure for row in rows) / len(rows) for key in ROUGE_KEYS]

    scores = MetricCollection(
        {key: TextROUGE(key, tokenize="rouge-score", use_stemmer=True) for key in ROUGE_KEYS}
    )
    theirs = optional("rouge-score-rs", "rouge_score_rs", rouge_score_rs, read=means)
    yield from race("Four ROUGEs of 750 × 4 sentences", [theirs, updating(scores, preds, target)])


def paired(preds: list[str], target: list[str]) -> Iterator[Row]:
    outputs = preds, [row if index % 9 else row[: len(row) // 2] for index, row in enumerate(preds)]
    metrics = [TextBLEU(keep_samples=True) for _ in outputs]
    for metric, output in zip(metrics, outputs, strict=True):
        metric.update(output, target)
    whole_test = uncached(lambda: PairedTest(list(enumerate(outputs)), {"": BLEU()}, [target], "bs", 1000)())
    contenders = [
        Contender("sacreBLEU", whole_test, lambda result: list(result[1].values())[1][1].p_value),
        # The two draw different resamples.
        Contender("tensor_metrics", partial(paired_test, *metrics), tolerance=0.02),
    ]
    yield from race("Paired bootstrap, 3,000", contenders)


def reward(workload: Workload) -> Iterator[Row]:
    completions, references = (t5_tokenizer().batch_decode(side, True) for side in workload(128, 256))
    scorer = BLEU(effective_order=True)
    pairs = [(row, [text]) for row, text in zip(completions, references, strict=True)]
    contenders = [
        Contender(
            "sacreBLEU", uncached(lambda: [scorer.sentence_score(*pair).score / 100 for pair in pairs])
        ),
        Contender("BLEUReward", partial(BLEUReward(), completions=completions, reference=references)),
    ]
    yield from race("Rewards on text, 128×256", contenders)


def training_step(workload: Workload) -> Iterator[Row]:
    tokenizer, model = t5_tokenizer(), AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").train()
    optimizer, (inputs, labels) = torch.optim.AdamW(model.parameters(), lr=1e-5), workload(8, 64)
    logits = model(input_ids=inputs, labels=labels).logits

    def step() -> None:
        model(input_ids=inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def from_logits(metric: TensorBLEU) -> Contender:
        def call() -> torch.Tensor:
            return metric(*teacher_forced(logits, labels, shift=False, tokenizer=tokenizer))

        return checked_by("torch", f"{type(metric).__name__} from its logits", call)

    metrics = TensorBLEU(tokenizer=tokenizer), TextBLEU(tokenizer=tokenizer)
    yield from race(
        "t5-small 8×64", [Contender("training step", step, scores=False), *map(from_logits, metrics)]
    )


def run(workload: Workload) -> Iterator[Row]:
    texts = workload.texts(3000)
    for case in (at_each_size, other_splitters, decoding_table, rouge, paired):
        yield from case(*texts)
    yield from reward(workload)
    yield from training_step(workload)
