"""Small inputs with known values, each of which once gave a wrong score or was refused."""

from functools import partial

import pytest

from tensor_metrics import functional, rewards, text
from tensor_metrics.support.checks import plain
from tests.helpers.inputs import cases, load_tokenizer


@pytest.mark.parametrize("case", cases("answers") + cases("defaults"), ids=lambda case: case["fault"])
def test_cases(case):
    name, _, method = case["call"].partition(".")
    options, sides = dict(case["options"]), {side: case[side] for side in ("preds", "target")}
    if "tokenizer" in options:
        options["tokenizer"] = load_tokenizer(options["tokenizer"])
    for side in case.get("encode", ()):
        sides[side] = options["tokenizer"](sides[side])["input_ids"]
    if hasattr(functional, name):
        call = partial(getattr(functional, name), **options)
    else:
        scorer = getattr(rewards if method else text, name)(**options)
        call = getattr(scorer, method) if method else scorer
    if case["expected"] == "raises":
        with pytest.raises(ValueError, match="tokenize="):
            call(*sides.values())
    else:
        assert plain(call(*sides.values())) == pytest.approx(case["expected"], abs=1e-6)
