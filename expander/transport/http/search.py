"""Finding decisions by the words that a reader types. Each word must be found."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from expander.core.formats.reply import SummaryJson

Found = Literal["yes", "perhaps", "no"]

_RANDOM_END = 5  # of a generated pod name


def search(summary: SummaryJson, pod_names: str, words: Sequence[str]) -> Found:
    """Whether the decision has all the words, which are in lower case.

    `pod_names` has each NAMESPACE/POD, or is empty for another replica's decision. Its summary names only a few
    pods of each owner, so it can say no more than "perhaps" of the rest.
    """
    owners = summary["pods"]
    pods = pod_names.split() or [f"{each.namespace}/{name}" for each in owners for name in each.names]
    names = " ".join(["", *pods, *_stamps(summary), ""]).lower()
    row, dropped = _row_text(summary), " ".join(summary["dropped"]).lower()
    reasons = " ".join(summary["dropped"].values()).lower()
    missing = [
        word
        for word in (each.removeprefix("pod/") for each in words)
        if not (
            _is_a_name(word, names)
            or all(_occurs(part, row) for part in word.split("/"))
            # Or a group would be found in each decision that ranked it lower.
            or (_occurs(word, reasons) and word not in dropped)
        )
    ]
    if not missing:
        return "yes"
    namespace, _, pod = missing[0].rpartition("/")
    may_have = (each.may_have(pod) for each in owners if namespace in ("", each.namespace))
    return "perhaps" if not (pod_names or missing[1:]) and any(may_have) else "no"


def _stamps(summary: SummaryJson) -> list[str]:
    """Its number, and its time as the page, the log and people write it."""
    time = datetime.fromtimestamp(summary["time"], UTC)
    written = [time.isoformat(timespec=each).replace("+00:00", "Z") for each in ("seconds", "milliseconds")]
    number = [f"#{summary['id']}"] if summary["id"] else []
    return [*number, *written, f"{time:%H:%M:%S}", f"{time.hour}:{time:%M:%S}", "UTC"]


def _row_text(summary: SummaryJson) -> str:
    terms = [summary["replica"], summary["outcome"], summary["demand"], summary["leftBestTier"] or ""]
    terms += [*summary["labels"], *summary["stepNames"]]
    terms += [each.node_group_id for each in summary["options"]] or ["no group"]
    terms += [f"{each.namespace} {each.owner or ''}" for each in summary["pods"]]
    return " ".join(terms).lower()


def _is_a_name(word: str, names: str) -> bool:
    """Whether a name starts with the word, or has it as its random end."""
    is_an_end = len(word) == _RANDOM_END and f"-{word} " in names
    return is_an_end or bool(re.search(f"[ /]{_pattern(word)}", names))


def _occurs(word: str, text: str) -> bool:
    return bool(re.search((r"(?<![\d:])" if word[:1].isdigit() else "") + _pattern(word), text))


def _pattern(word: str) -> str:
    """A number counts only whole, so db-1 is not db-10. An id that the page has shortened may go on."""
    return re.escape(word.removesuffix("…")) + (r"(?!\d)" if word[-1:].isdigit() else "")
