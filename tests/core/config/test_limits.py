"""A configuration past a limit is just an invalid one, and one at real scale is not."""

import pytest

from expander.core.config.files import validate_file
from expander.core.syntax import limits

ALIAS_BOMB = "0: &a0 [x, x]\n" + "".join(
    f"{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
)
DEEP_BY_ALIAS = "0: &a0 {}\n" + "".join(f"{n}: &a{n} {{<<: *a{n - 1}}}\n" for n in range(1, 200))


def chain(numbers):
    return "version: 1\nclasses:\n  c0: {}\n" + "".join(f"  c{n}: {{except: c{n - 1}}}\n" for n in numbers)


PAST_A_LIMIT = {
    "file": ("#" * (limits.FILE_BYTES + 1), "limit of 32 MiB"),
    "value": ("1: [a]\n" + "#" * limits.CONFIG_VALUE_BYTES, "limit of 1 MiB"),
    "nesting": ("1: " + "[" * 500_000, "limit of 64 levels"),
    "nesting by alias": (DEEP_BY_ALIAS, "limit of 64 levels"),
    "aliases": (ALIAS_BOMB, "limit of 250,000 values"),
    "patterns": ("1:\n" + "- a\n" * (limits.PATTERNS + 1), "limit of 10,000"),
    "levels": ("".join(f"{n}:\n" for n in range(limits.PRIORITIES + 1)), "priorities than the limit"),
    "one pattern": ("1: ['\\pL{1000}']", "too large"),
    "all patterns": ("1:\n" + "".join(f"- {n}{'[a-z]{1000}' * 15}\n" for n in range(100)), "together"),
    "except, forwards": (chain(range(1, 2000)), "limit of 32"),
    "except, backwards": (chain(range(2000, 0, -1)), "limit of 32"),
    "workloads": (
        "version: 1\nclasses:\n"
        + "".join(f"  c{n}: {{name: p{n}}}\n" for n in range(1000))
        + "workloads:\n"
        + "".join(f"- {{name: w{n}, pods: {{}}, tiers: c0}}\n" for n in range(501)),
        "limit of 1,000,000",
    ),
    "errors": ("1:\n" + "- (\n" * 5000, "after 100 errors"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_refused_by_name(name):
    text, words = PAST_A_LIMIT[name]
    validation = validate_file(text.encode())
    assert validation.policy is None
    assert words in validation.errors[-1].message


def test_a_thousand_levels_are_within_the_limits():
    policy = validate_file("".join(f"{n}: ['.*team-{n}-.*']\n" for n in range(1000)).encode()).policy
    assert policy.patterns.matching("eks-team-731-a") == (".*team-731-.*",)
