"""How earlier releases described a metric's options, so that the state they saved still loads."""

from ..inputs.tokenization import Tokenization
from ..score import Described


def earlier_options(state_options: Described, tokenization: Tokenization) -> list[Described]:
    """The options as saved format 1 wrote them, if different: its "drop" lacked `TokenRule.silent`."""
    if not tokenization.rule.silent or tokenization.reads_text:
        return []
    earlier = state_options | {"drop": tokenization.rule.describe(with_silent=False).get("drop")}
    return [{name: value for name, value in earlier.items() if name != "drop" or value}]
