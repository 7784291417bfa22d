"""Sources of synonyms for METEOR: WordNet, and a tiny one that needs no download."""

import os
from functools import cache
from types import SimpleNamespace

import pytest


class Thesaurus:
    """Has NLTK's interface. As in WordNet, being synonyms is neither symmetric nor transitive."""

    def synsets(self, word):
        names = {"big": ["larg", "large", "big_cat"], "cat": ["42", "big"], "run": ["wa", "the"]}.get(
            word, []
        )
        return [SimpleNamespace(lemmas=lambda: [SimpleNamespace(name=name.__str__) for name in names])]


@cache
def wordnet(name):
    if name == "WordNet":
        if not os.environ.get("TENSOR_METRICS_WORDNET"):
            pytest.skip("TENSOR_METRICS_WORDNET is not set")
        return pytest.importorskip("nltk.corpus").wordnet
    return Thesaurus() if name else None
