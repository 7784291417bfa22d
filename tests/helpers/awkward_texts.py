"""Hypothesis strategies for texts that are hard to split into words."""

from hypothesis import strategies as st

PIECES = [
    *("a", "b", "ab", "A", "İ", "ß", "1", "猫", "是", "😀", "👩‍🔬", "e\u0301", "é", "\x00", "\ud800"),
    *(
        " ",
        " ",
        " ",
        "\t",
        "\n",
        "-\n",
        "\u00a0",
        "\u3000",
        "\x1f",
        "\u200b",
        ".",
        ",",
        "(",
        "&amp;",
        "<skipped>",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@st.composite
def corpora(draw):
    preds = draw(st.lists(texts, min_size=1, max_size=3))
    near = [texts | st.none() | texts.map(row.__add__) for row in preds]
    return preds, [draw(st.lists(each, min_size=1, max_size=3)) for each in near]
