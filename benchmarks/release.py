"""This checkout beside the released package, on one row, a few rows and large inputs."""

import importlib
import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import tensor_metrics

from .inputs import as_numbers
from .measure import Contender, Row, race
from .workloads import OPTIONS, Workload, t5_tokenizer

RELEASE = "4410746"

Calls = dict[str, Callable[[Any, Any], Any]]


def released_package(folder: Path, commit: str = RELEASE) -> Any:
    """The package at a commit, under another name, so that both run in one process."""
    name = f"metrics_{commit}"
    archive = subprocess.check_output(
        ["git", "archive", commit, "tensor_metrics"], cwd=Path(__file__).parents[1]
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in (each for each in files if each.name.endswith(".py")):
            path = folder / member.name.replace("tensor_metrics", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read().replace(b"tensor_metrics", name.encode()))
    sys.path.append(str(folder))
    return importlib.import_module(name)


def on_ids(tm: Any, corpus: Any) -> Calls:
    functions = ["sentence_bleu", "sentence_rouge", "sentence_gleu", "sentence_meteor", "sentence_error_rate"]
    # The release dropped a reference's unknown tokens, and the scores must agree.
    decoding = {"tokenizer": t5_tokenizer(), "ignore_token_ids": t5_tokenizer().unk_token_id}
    rouges = {key: tm.TensorROUGE(key, **OPTIONS) for key in ("rouge1", "rouge2", "rougeL")}
    return {
        **{name: partial(getattr(tm.functional, name), **OPTIONS) for name in functions},
        "self_bleu": lambda preds, target: tm.functional.self_bleu(preds[[0, *range(len(preds))]], **OPTIONS),
        "TensorBLEU": tm.TensorBLEU(**OPTIONS),
        "TensorROUGE": tm.TensorROUGE(**OPTIONS),
        "TensorCIDEr": tm.TensorCIDEr(corpus, **OPTIONS),
        "TensorPoolBLEU": tm.TensorPoolBLEU(corpus, **OPTIONS),
        "collection": tm.MetricCollection({"bleu": tm.TensorBLEU(**OPTIONS), **rouges}),
        "TextBLEU from IDs": tm.TextBLEU(**decoding),
        "TextWER from IDs": tm.TextWER(**decoding),
    }


def on_text(tm: Any) -> Calls:
    classes = ["TextBLEU", "TextWER", "TextCER", "TextROUGE", "TextCHRF", "TextMETEOR", "TextTER"]
    squad = {"normalize": "squad", "tokenize": "none"}
    return {
        **{name: getattr(tm, name)() for name in classes},
        "TextF1, SQuAD's rule": tm.TextF1(**squad),
        "sentence_rouge": partial(tm.functional.sentence_rouge, tokenize="words"),
        "BLEUReward": tm.rewards.BLEUReward().score,
        "ROUGEReward": tm.rewards.ROUGEReward().score,
    }


def side_by_side(released: Calls, current: Calls, inputs: dict[str, tuple[Any, Any]]) -> Iterator[Row]:
    for name in current:
        for size, sides in inputs.items():
            if name.endswith("from IDs") and "×" in size:
                continue
            versions = {RELEASE: released[name], "this checkout": current[name]}
            contenders = [
                Contender(label, partial(call, *sides), as_numbers) for label, call in versions.items()
            ]
            yield from race(f"{name}, {size}", contenders)


def run(workload: Workload) -> Iterator[Row]:
    sizes = {"1 row": 1, "8 rows": 8, "3,000 sentences": 3000}
    ids = {size: workload.padded_sentences(rows) for size, rows in sizes.items()}
    ids |= {f"{rows}×{length}": workload(rows, length) for rows, length in ((32, 32), (256, 1024))}
    corpus = workload(1000, 32)[1]
    with tempfile.TemporaryDirectory() as folder:
        released = released_package(Path(folder))
        yield from side_by_side(on_ids(released, corpus), on_ids(tensor_metrics, corpus), ids)
        texts = {f"text, {size}": workload.texts(rows) for size, rows in sizes.items()}
        yield from side_by_side(on_text(released), on_text(tensor_metrics), texts)
