"""Numbers, lists and profiles as people type them."""

import math
import re
from collections.abc import Iterable, Sequence

from ccreport.errors import InputError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?"


def number(text: str, flag: str) -> float:
    """A number, or a percentage with its sign.

    >>> number("3%", "--prevalence")
    0.03
    """
    text = text.strip()
    if not re.fullmatch(_NUMBER, text) or not math.isfinite(float(text.rstrip("%"))):
        raise InputError(f"{flag} takes a number such as 0.03 or 3%, not {text!r}.")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def numbers(texts: Iterable[str], flag: str) -> list[float]:
    """From an option that may be repeated, or hold several separated by commas."""
    return [number(part, flag) for text in texts for part in text.split(",")]


def names(texts: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """The same for names. A known name is never split."""
    return [part.strip() for text in texts for part in ([text] if text in known else text.split(","))]


def pairs(texts: Iterable[str], flag: str, value: str = _NUMBER) -> dict[str, str]:
    """NAME=VALUE items. Names may hold commas and equals signs.

    >>> pairs(["(0,10]=0.1,>=55=0.2"], "--prevalence")
    {'(0,10]': '0.1', '>=55': '0.2'}
    """
    found: dict[str, str] = {}
    item = re.compile(rf"\s*(.+?)\s*=\s*({value})\s*(?:,|$)")
    for text in texts:
        if item.sub("", text) or not text:
            raise InputError(f"{flag} takes NAME=VALUE, as in young=0.01,old=0.05, not {text!r}.")
        for name, given in item.findall(text):
            if name in found:
                raise InputError(f"{flag} gives {name!r} twice.")
            found[name] = given
    return found


def per_stratum(texts: Sequence[str], flag: str) -> float | dict[str, float]:
    """One number, or one for each stratum."""
    if len(texts) == 1 and "=" not in texts[0]:
        return number(texts[0], flag)
    return {name: number(text, flag) for name, text in pairs(texts, flag).items()}


def limits(text: str, flag: str) -> tuple[float, float]:
    parts = re.split("[,:]", text)
    if len(parts) != 2:
        raise InputError(f"{flag} takes LOW,HIGH, such as 0.02,0.04, not {text!r}.")
    return number(parts[0], flag), number(parts[1], flag)


def intervals(texts: Sequence[str], flag: str) -> tuple[float, float] | dict[str, tuple[float, float]]:
    """One interval, or NAME=LOW,HIGH for each stratum."""
    named = {name: text for name, _, text in (interval.rpartition("=") for interval in texts)}
    if len(named) < len(texts):
        raise InputError(f"{flag} is given twice. Give it once, or once for each stratum.")
    found = {name: limits(text, flag) for name, text in named.items()}
    return found[""] if list(found) == [""] else found


def contrasts(texts: Iterable[Sequence[str]], flag: str) -> list[list[dict[str, object]]]:
    return [[profile(text, flag) for text in pair] for pair in texts]


def profile(text: str, flag: str) -> dict[str, object]:
    """Values for some of a model's variables.

    >>> profile("age=50,smoker=yes", "--contrast")
    {'age': 50.0, 'smoker': 'yes'}
    """
    return {name: _typed(value) for name, value in pairs([text], flag, r"[^,]*[^,\s]").items()}


def _typed(text: str) -> float | bool | str:
    if re.fullmatch(_NUMBER, text) and "%" not in text:
        return float(text)
    return {"TRUE": True, "FALSE": False}.get(text.upper(), text)
