"""The spellings of a missing value, in lower case."""

# fmt: off
ANYWHERE = frozenset({
    "", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "null", "(null)", "\\n", "?", ".", "missing",
    "#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
})
# A level beside "+", as in a urine test.
DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"})
# Levels in a category, but gaps among numbers or dates.
AMONG_NUMBERS = frozenset({
    "none", "unknown", "unk", "nd", "n.d.", "n.d", "n/d", "nat", "not done", "not available",
    "not applicable", "not recorded", "not measured", "not known", "..", "...",
})
# fmt: on
ALL = ANYWHERE | DASHES | AMONG_NUMBERS
