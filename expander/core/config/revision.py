"""One revision of the ConfigMap's data, which is valid or invalid as a whole."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple

from expander.core.config.policy_reader import read_policy
from expander.core.config.priorities import read_priorities
from expander.core.config.yaml_mistakes import Parsed
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.policy.ladder import Tier
from expander.core.policy.policy import Policy
from expander.core.syntax import limits
from expander.core.syntax.patterns import PatternCompiler
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.text import quote, some_of

DEFAULT_CONFIGMAP = "cluster-autoscaler-priority-expander"
KEYS = ("priorities", "policy")

Value = str | Parsed | Problem
"""What a key holds, or why its file does not tell."""

_OTHER_LINE = re.compile(r'(?<=at line )[0-9]+(?=[^"]*$)')  # after the last of the user's own text


class Origin(NamedTuple):
    """Where a key's value lies in the user's file."""

    key_line: int
    first_line: int | None
    """None if the value's lines are not lines of the file, as in a JSON string."""


@dataclass(frozen=True)
class Validation:
    problems: tuple[Problem, ...]
    policy: Policy | None = None
    """None if the revision is invalid."""
    priorities_alone: Policy | None = None
    """Of an invalid revision: its `priorities`, if they are valid."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    notes: tuple[Problem, ...] = ()
    """About the file around the values. Only `check` shows them."""

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "error")

    def locate(self, problem: Problem) -> Problem:
        """The problem with its line counted in the user's file, if the revision came from one."""
        origin = self.origins.get(problem.key)
        if origin is None or (problem.line and not problem.key):
            return problem
        if problem.line is None:
            return replace(problem, line=origin.key_line, key="")
        if origin.first_line is None:
            return Problem(problem.severity, str(problem), origin.key_line)
        above = origin.first_line - 1
        message = _OTHER_LINE.sub(lambda line: str(int(line[0]) + above), problem.message)
        return Problem(problem.severity, message, problem.line + above)


def validate_data(
    data: Mapping[str, Value], tie_breakers: Collection[str] = BUILT_IN_TIE_BREAKERS
) -> Validation:
    compiler = PatternCompiler()
    in_priorities, in_policy = Problems("priorities"), Problems("policy")
    priorities: tuple[Tier, ...] = ()
    with in_priorities.catching():
        if (value := _readable(data.get("priorities"), in_priorities)) is not None:
            priorities = read_priorities(value, compiler, in_priorities)
    policy = Policy(priorities=priorities)
    with in_policy.catching():
        if (value := _readable(data.get("policy"), in_policy)) is not None:
            policy = read_policy(value, priorities, tie_breakers, compiler, in_policy)

    problems = (*_key_problems(data), *in_priorities.in_order(), *in_policy.in_order())
    if all(problem.severity == "warning" for problem in problems):
        return Validation(problems, replace(policy, patterns=compiler.finish()))
    if priorities and not in_priorities.has_errors:
        return Validation(problems, priorities_alone=Policy(compiler.finish(), priorities))
    return Validation(problems)


def key_meant_by(name: str) -> str | None:
    stem = name.lower().strip().removesuffix(".yaml").removesuffix(".yml")[:40]
    nearest = get_close_matches(stem, KEYS, n=1, cutoff=0.7)
    return nearest[0] if nearest else None


def _readable(value: Value | None, problems: Problems) -> str | Parsed | None:
    if isinstance(value, Problem):
        problems.add(value)
        return None
    if isinstance(value, str) and len(value.encode("utf-8", "surrogatepass")) > limits.CONFIG_VALUE_BYTES:
        raise InputError(f"the value exceeds the limit of {limits.CONFIG_VALUE_BYTES // limits.MIB} MiB")
    return value


def _key_problems(data: Collection[str]) -> list[Problem]:
    usable = any(key in data for key in KEYS)
    problems = [
        Problem(
            # The built-in ignores other keys, so beside a right one they must not invalidate the revision.
            "warning" if usable else "error",
            f"the key {quote(name)} is not read. Rename it to {quote(meant)}.",
            key=name,
        )
        for name in list(data)[: limits.PROBLEMS]
        if (meant := key_meant_by(name)) and meant not in data
    ]
    if not usable and not problems:
        found = f"only {some_of([quote(name) for name in data])}" if data else "no data"
        problems.append(
            Problem("error", f'the ConfigMap has {found}. It needs the key "priorities" or "policy".')
        )
    return problems
