"""The configuration as JSON: its state, its text, and what is wrong with it for the groups that exist."""

from collections.abc import Callable, Sequence

from expander.core.config.audit import audit, classes_needing_labels
from expander.core.config.notes import notes_on
from expander.core.config.revision import KEYS, Validation
from expander.core.holds.view import View
from expander.core.policy.policy import Policy
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural
from expander.service.revisions import ConfigState, InForce, Revision
from expander.transport.http.reply_types import (
    ConfigJson,
    DocumentJson,
    FindingsJson,
    RevisionJson,
    RevisionsJson,
)


def config_json(config: ConfigState) -> ConfigJson:
    return {
        "state": config.state,
        "revision": config.latest.revision if config.latest else None,
        "activeRevision": config.in_force.active_revision,
        "problems": config.problems,
    }


def known_groups(view: View, offered: Callable[[], Sequence[str]]) -> Sequence[str]:
    """Those of the status or, if none has come, all that calls have offered."""
    return view.groups if view.memory.status else tuple(dict.fromkeys((*view.groups, *offered())))


def revisions_json(in_force: InForce, view: View, groups: Sequence[str]) -> RevisionsJson:
    # Usually they are one revision, which need not be audited twice.
    shown = {each: _revision_json(each, view, groups) for each in {in_force.latest, in_force.active} if each}
    return {
        "latest": shown[in_force.latest] if in_force.latest else None,
        "active": shown[in_force.active] if in_force.active else None,
    }


def findings_json(validation: Validation, view: View, groups: Sequence[str]) -> FindingsJson:
    """What `check --groups` would say."""
    problems, notes = list(validation.problems), list(validation.notes)
    if policy := validation.policy:
        nodes = view.ranking.nodes
        problems += map(validation.locate, audit(policy, groups, nodes))
        notes += map(validation.locate, notes_on(policy, nodes if nodes.keys() >= set(view.groups) else {}))
    unchecked = _unchecked(policy, view, groups) if policy else None
    return {"valid": policy is not None, "problems": problems, "notes": notes, "unchecked": unchecked}


def _unchecked(policy: Policy, view: View, groups: Sequence[str]) -> str | None:
    if not groups:
        return "Its rules could not be checked, since no node group is known yet."
    unlabelled = sum(group not in view.ranking.nodes for group in groups)
    if unlabelled and classes_needing_labels(policy):
        return f"Its rules on labels could not be checked for {plural(unlabelled, 'group')} with no known labels."
    return None


def _revision_json(revision: Revision, view: View, groups: Sequence[str]) -> RevisionJson:
    snapshot = revision.snapshot
    documents: list[DocumentJson]
    if snapshot.file is None:
        documents = [{"key": key, "text": snapshot.data[key]} for key in KEYS if key in snapshot.data]
    else:
        documents = [_file_json(snapshot.file)]
    findings = findings_json(revision.validation, view, groups)
    return {"revision": snapshot.revision, "documents": documents, **findings}


def _file_json(file: bytes) -> DocumentJson:
    try:
        return {"key": "", "text": decode_file(file)}
    except InputError as error:
        text = file.decode(errors="replace") if len(file) <= limits.FILE_BYTES else ""
        return {"key": "", "text": text, "unreadable": str(error)}
