"""What the spelling of an outcome's value says: that it is unknown, the event, or its absence."""

import re
from collections.abc import Sequence

from evenfold._core.labels import Label, label_key, label_text
from evenfold.tables import gaps
from evenfold.tables.spellings import YES_OR_NO, vocabulary_of

# "None" and a dash can be real outcomes: no complication, or a negative test.
_UNKNOWN = (gaps.ANYWHERE | gaps.AMONG_NUMBERS) - {"none"}
_NOT_KNOWN = re.compile(
    r"unk(no?wn?|own)|^(pending|tbd|tbc|dk|refused|declined"
    r"|undetermined|unspecified|unavailable|unclear|unsure|uncertain|not sure"
    r"|do not know|dont know|not yet known)$"
)
_LOST = re.compile(r"\blost to f|^(lost|ltfu|lfu|withdrawn|withdrew|perdu de vue|perdido)$")
_DEAD = re.compile(
    "die[ds]?|dead|death|deceased|expired|tot|verstorben|gestorben|décédée?|decede|décès|mort"
    "|muert[oae]|fallecid[oa]|defunción|[óo]bito|mort[oa]|decedut[oa]|overleden|död|死亡|умер"
)
_ALIVE = re.compile(
    "alive|lived?|living|survived?|survivors?|survival|lebend|lebt|überlebt|vivante?|viv[oa]"
    "|levend|生存|存活|жив"
)
_EVENT = re.compile(
    f"{_DEAD.pattern}|fatal|mortality|event|case|pos(itive)?|present|malignant|abnormal|sick|ill"
    "|diseased?|relapsed?|recurrence|recurred|progression|progressed|failure|failed|readmitted"
)
_OPPOSITE = re.compile(
    f"{_ALIVE.pattern}|censored|controls?|neg(ative)?|absent|benign|normal|healthy|well"
)
_NEGATION = re.compile("no|not|non|none|never|without|free|keine?|sin|sans|sem")


def is_unknown(label: Label) -> bool:
    """Tell whether a value says that the outcome is not known."""
    key = _without_number(label)
    return key in _UNKNOWN or is_lost(label) or _NOT_KNOWN.search(key) is not None


def is_lost(label: Label) -> bool:
    """Tell whether a value says that the patient left before the outcome could be known."""
    return _LOST.search(_without_number(label)) is not None


def _without_number(label: Label) -> str:
    return re.sub(r"^\d+ ?[-_=.:,]? ?(?=[^\W\d])", "", label_key(label)).replace("_", " ")


def answers(labels: Sequence[Label]) -> list[bool | None]:
    """Read each value as yes or no, as positive or negative, or as neither."""
    keys = list(map(label_key, labels))
    if keys == ["-1", "1"]:
        return [False, True]
    vocabulary = vocabulary_of([label_text(label) for label in labels if not is_unknown(label)])
    if "male" in vocabulary:
        vocabulary = {}
    return [vocabulary.get(key) for key in keys]


def fates(labels: Sequence[Label]) -> list[bool | None]:
    """Read each value as dead, as alive, or as neither."""
    keys = map(label_key, labels)
    return [
        True if _DEAD.fullmatch(key) else False if _ALIVE.fullmatch(key) else None for key in keys
    ]


def sides(labels: Sequence[Label]) -> list[int]:
    """Give 1 to a value that is just a word for an event, -1 to one for its absence, or else 0."""
    keys = list(map(label_key, labels))
    return [
        _side(key) or (0 if answer is None else 2 * answer - 1)
        for key, answer in zip(keys, answers(labels), strict=True)
    ]


def leanings(labels: Sequence[Label]) -> list[int]:
    """As `sides`, but for phrases too, such as "1_yes", "no recurrence" or "did not survive"."""
    return [side or _phrase(label) for label, side in zip(labels, sides(labels), strict=True)]


def _phrase(label: Label) -> int:
    words = re.findall(r"[^\W\d_]+", re.sub(r"^non(?=\w{4})", "non ", label_key(label)))
    side = next(filter(None, map(_side, words)), 0)
    if any(map(_NEGATION.fullmatch, words)):
        return -side or -1
    return side or int(any(len(word) > 2 and YES_OR_NO.get(word) for word in words))


def _side(word: str) -> int:
    return bool(_EVENT.fullmatch(word)) - bool(_OPPOSITE.fullmatch(word))
