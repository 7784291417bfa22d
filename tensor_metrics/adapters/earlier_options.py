"""How earlier releases described a metric's options, so that the state they saved still loads."""

from ..inputs.rule import ROLE_NAMES, describe_roles
from ..inputs.tokenization import Tokenization
from ..score import Described


def earlier_options(state_options: Described, tokenization: Tokenization) -> list[Described]:
    """Each way in which an earlier release spelt these options, where that differs from today's."""
    # Those releases had no `ctc`, and scored all the text, as `extract=str` does.
    new = {"ctc", "extract"} if state_options.get("extract") == "str()" else {"ctc"}
    options = {name: value for name, value in state_options.items() if name not in new}
    roles = () if tokenization.reads_text else tokenization.rule.earlier_roles
    spellings = [options, *(_with_roles(options, describe_roles(each)) for each in roles)]
    return [each for each in spellings if each != state_options]


def _with_roles(options: Described, roles: Described) -> Described:
    """`roles` in the place of the options' own. The order matters, since it is hashed."""
    respelt: Described = {}
    for name, value in options.items():
        respelt |= roles if name in ROLE_NAMES.values() else {name: value}
    return respelt
