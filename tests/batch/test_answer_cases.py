"""Small inputs with known values, each of which once gave a wrong score or was refused."""

import pytest
import torch

from tensor_metrics import rewards, text
from tests.helpers.inputs import cases, close, load_tokenizer


@pytest.mark.parametrize("case", cases("answers"), ids=lambda case: case["fault"])
def test_cases(case):
    name, _, method = case["call"].partition(".")
    options, sides = dict(case["options"]), {side: case[side] for side in ("preds", "target")}
    if "tokenizer" in options:
        options["tokenizer"] = load_tokenizer(options["tokenizer"])
    for side in case.get("encode", ()):
        sides[side] = options["tokenizer"](sides[side])["input_ids"]
    scorer = getattr(rewards if method else text, name)(**options)
    call = getattr(scorer, method) if method else scorer
    if case["expected"] == "raises":
        with pytest.raises(ValueError, match="tokenize="):
            call(*sides.values())
    else:
        assert torch.as_tensor(call(*sides.values())).tolist() == close(case["expected"])
