"""The features that take text or a model. These download t5-small."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from tensor_metrics import TensorBLEU, paired_test
from tensor_metrics.functional import teacher_forced
from tensor_metrics.rewards import BLEUReward
from tensor_metrics.text import TextBLEU, TextCHRF

from .measure import Contender, Row, race
from .workloads import Workload, sentences


def uncached(call: Callable[[], object]) -> Callable[[], object]:
    """sacreBLEU's tokenizer remembers each line, which a real run sees only once."""

    def fresh() -> object:
        Tokenizer13a.__call__.cache_clear()
        TokenizerRegexp.__call__.cache_clear()
        return call()

    return fresh


def published_scores(preds: list[str], target: list[str]) -> Iterator[Row]:
    tokenizer = Contender(
        "sacreBLEU's tokenizer alone", uncached(lambda: list(map(Tokenizer13a(), preds + target)))
    )
    for name, theirs, ours in (
        ("BLEU", BLEU, TextBLEU),
        ("chrF", CHRF, TextCHRF),
        ("chrF++", partial(CHRF, word_order=2), partial(TextCHRF, word_order=2)),
    ):
        contenders = [
            Contender(
                "sacreBLEU",
                uncached(lambda make=theirs: make().corpus_score(preds, [target]).score / 100),
                True,
            ),
            Contender("tensor_metrics", uncached(lambda make=ours: make()(preds, target)), True),
        ]
        yield from race(f"{name} of 3,000 sentences", contenders + [tokenizer] * (name == "BLEU"))

    outputs = preds, [row if index % 9 else row[: len(row) // 2] for index, row in enumerate(preds)]
    metrics = [TextBLEU(keep_samples=True) for _ in outputs]
    for metric, output in zip(metrics, outputs, strict=True):
        metric.update(output, target)
    whole_test = uncached(lambda: PairedTest(list(enumerate(outputs)), {"": BLEU()}, [target], "bs", 1000)())
    contenders = [
        Contender("sacreBLEU", whole_test),
        Contender("tensor_metrics", partial(paired_test, *metrics)),
    ]
    yield from race("Paired bootstrap, 3,000", contenders)


def run(workload: Workload) -> Iterator[Row]:
    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    decode = partial(tokenizer.batch_decode, skip_special_tokens=True)
    yield from published_scores(*(decode(sentences(workload, 3000, side)) for side in (0, 1)))

    preds, target = workload(128, 256)
    ids, completions = preds.tolist(), decode(preds)
    references = [text for text in decode(target[:16]) for _ in range(8)]
    scorer = BLEU(effective_order=True)
    theirs = uncached(
        lambda: [
            scorer.sentence_score(row, [text]) for row, text in zip(decode(ids), references, strict=True)
        ]
    )
    reward = partial(BLEUReward(tokenizer), completions=completions, completion_ids=ids, reference=references)
    contenders = [Contender("decoding and sacreBLEU", theirs), Contender("BLEUReward on text", reward)]
    yield from race("Rewards 128×256, groups of 8", contenders)

    model, metric = (
        AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").train(),
        TensorBLEU(tokenizer=tokenizer),
    )
    optimizer, (inputs, labels) = torch.optim.AdamW(model.parameters(), lr=1e-5), workload(8, 64)
    logits = model(input_ids=inputs, labels=labels).logits

    def step() -> None:
        model(input_ids=inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def bleu() -> torch.Tensor:
        return metric(*teacher_forced(logits, labels, shift=False, tokenizer=tokenizer))

    yield from race(
        "t5-small 8×64", [Contender("training step", step), Contender("BLEU from its logits", bleu)]
    )
