"""Real translations. Set TENSOR_METRICS_WMT24 to a folder of the WMT24 English-German test set,
with reference-a.txt, reference-b.txt and systems/*.txt, to run the tests that read them."""

import os
from pathlib import Path

FOLDER = os.environ.get("TENSOR_METRICS_WMT24")
SYSTEMS = ["ONLINE-B", "Aya23", "Occiglot", "TSU-HITs", "CycleL"]


def lines(name):
    return (Path(FOLDER) / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")


def references():
    return [lines("reference-a"), lines("reference-b")]


def token_ids(tokenizer, system):
    preds, *streams = (tokenizer(side)["input_ids"] for side in (lines(f"systems/{system}"), *references()))
    return [[0, *row] for row in preds], list(map(list, zip(*streams, strict=True)))


def decoded(tokenizer, preds, target):
    """For sacreBLEU. A reference's unknown token stays, as a letter that no prediction has."""
    return tokenizer.batch_decode(preds, skip_special_tokens=True), [
        [tokenizer.decode(row).removesuffix("</s>").replace("<unk>", "ж") for row in side]
        for side in zip(*target, strict=True)
    ]
