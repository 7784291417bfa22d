"""From token IDs to text, and from text to numbered words."""

from .interning import number_words
from .schemes import CHRF_CHARACTERS, CHRF_CHARACTERS_AND_SPACES, CHRF_WORDS
from .splitting import SHORTEST_STEMMED, SPLITTER_NAMES, Splitting
from .stems import stems_of
from .texts import BREAK_ID, WRONG_ID, Split, Texts
from .vocabulary import Vocabulary, vocabulary_of

__all__ = [
    "BREAK_ID",
    "CHRF_CHARACTERS",
    "CHRF_CHARACTERS_AND_SPACES",
    "CHRF_WORDS",
    "SHORTEST_STEMMED",
    "SPLITTER_NAMES",
    "WRONG_ID",
    "Split",
    "Splitting",
    "Texts",
    "Vocabulary",
    "number_words",
    "stems_of",
    "vocabulary_of",
]
