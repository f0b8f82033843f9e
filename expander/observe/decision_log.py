"""One log line for each decision, and one for each problem of a new revision."""

import logging

from expander.core.syntax.text import plural, shorten, some_of
from expander.observe.dispatcher import Observer
from expander.observe.events.of_calls import consequence
from expander.service.answer import Answer
from expander.service.revisions import InForce

log = logging.getLogger("expander.decisions")

_MOST_IDS = 20


class DecisionLog(Observer):
    def validated(self, in_force: InForce) -> None:
        if in_force.latest is None:
            return
        revision = in_force.latest.snapshot.revision
        for problem in in_force.latest.validation.problems:
            level = logging.ERROR if problem.severity == "error" else logging.WARNING
            log.log(level, "revision %s: %s", revision, problem)
        if in_force.state == "valid":
            log.info("revision %s is valid and in force", revision)
        else:
            log.error("revision %s is invalid. %s", revision, consequence(in_force))

    def answered(self, answer: Answer, request_bytes: int) -> None:
        decision = answer.decision
        for step in decision.steps:
            if step.failed:
                log.error("step %s: %s", step.name, step.note)
        is_usual = decision.outcome == "matched" and not (answer.hurried or answer.is_lost)
        level = logging.INFO if is_usual else logging.WARNING
        if not log.isEnabledFor(level):
            return

        chosen = [shorten(group, 200) for group in decision.groups]
        message = (
            f"decision{' (lost)' if answer.is_lost else ''}: {decision.outcome},"
            f" {'would choose' if answer.shadow or answer.is_lost else 'chose'}"
            f" {some_of(chosen, _MOST_IDS) or 'nothing'} of {plural(len(answer.offered), 'option')}"
        )
        if decision.unmatched:
            message += f"; nothing matches {shorten(some_of(decision.unmatched), 600)}"
        if pods := answer.carried["pods"]:
            owners = [f"{each.count} of {each.namespace}/{each.owner or each.names[0]}" for each in pods]
            message += f"; pods: {some_of(owners, 3)}"
        if decision.left_best_tier:
            message += f"; {decision.left_best_tier}"
        notes = [f"{step.name}: {step.note}" for step in decision.steps if step.note]
        fields = {
            "outcome": decision.outcome,
            "chosen": chosen[:_MOST_IDS],
            "offered": len(answer.offered),
            "revision": answer.in_force.active_revision,
            "source": answer.source,
            "shadow": answer.shadow,
            "durationSeconds": round(answer.duration, 6),
            "leftBestTier": decision.left_best_tier or None,
            **answer.carried,
        }
        context = f"{answer.source}, revision {fields['revision']}{', shadow' if answer.shadow else ''}"
        log.log(
            level, "%s (%s)", shorten("; ".join([message, *notes]), 6000), context, extra={"fields": fields}
        )
