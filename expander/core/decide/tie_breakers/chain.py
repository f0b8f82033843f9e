"""Running tie-breakers in turn, so that a faulty one costs only its own say."""

from collections.abc import Iterable, Mapping
from itertools import islice

from expander.core.decide.tie_breakers.context import Context, NodesUnavailable, StepFunction
from expander.core.model.decision import Shortlist
from expander.core.model.request import group_ids
from expander.core.syntax.text import quote, shorten


def break_ties(
    shortlist: Shortlist, names: Iterable[str], installed: Mapping[str, StepFunction], context: Context
) -> Shortlist:
    for name in names:
        if len(shortlist.options) <= 1:
            break
        if name in installed:
            shortlist = _run(name, installed[name], shortlist, context)
        else:
            shortlist = shortlist.remark(name, "skipped: there was no time for a plugin")
    return shortlist


def _run(name: str, function: StepFunction, shortlist: Shortlist, context: Context) -> Shortlist:
    context.reasons = {}
    try:
        returned = function(list(shortlist.options), context) or ()
        kept = set(group_ids(islice(returned, 2 * len(shortlist.options))))  # a generator may never end
        reasons = {group: str(reason) for group, reason in context.reasons.items()}
    except NodesUnavailable as error:
        return shortlist.remark(name, f"stood aside: {error}")
    except (Exception, SystemExit) as error:
        return shortlist.remark(
            name, shorten(f"skipped: it raised {type(error).__name__}: {error}", 300), failed=True
        )

    if not kept:
        return shortlist.remark(name, "skipped: it returned no option", failed=True)
    if strangers := kept.difference(group_ids(shortlist.options)):
        stranger = quote(min(map(str, strangers)))
        return shortlist.remark(
            name, f"skipped: it returned {stranger}, which it was not offered", failed=True
        )
    losers = [group for group in group_ids(shortlist.options) if group not in kept]
    return shortlist.drop(
        name, {group: reasons.get(group) or f"{name} preferred another" for group in losers}
    )
