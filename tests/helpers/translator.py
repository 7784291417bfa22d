"""A real translation model, and a few sentences for it."""

import pytest

transformers = pytest.importorskip("transformers")

PAIRS = [
    ("Hello.", "Hallo."),
    ("The house is small and the garden is big.", "Das Haus ist klein, und der Garten ist groß."),
    ("I like to read books.", "Ich lese gerne Bücher."),
    ("We will meet tomorrow morning.", "Wir werden uns morgen früh treffen."),
    ("Thank you very much.", "Vielen herzlichen Dank."),
]
SOURCES = [f"translate English to German: {source}" for source, _ in PAIRS]
REFERENCES = [reference for _, reference in PAIRS]


def t5():
    return transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
