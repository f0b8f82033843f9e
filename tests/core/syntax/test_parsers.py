"""No input makes a parser do anything but answer or raise InputError."""

import json
from contextlib import suppress

import pytest
import re2
from hypothesis import given
from hypothesis import strategies as st

from expander.core.cluster.status import parse_status
from expander.core.config.audit import audit
from expander.core.config.files import validate_each
from expander.core.config.revision import validate_data
from expander.core.decide.call import Call
from expander.core.formats import request as json_request
from expander.core.formats.inputs import Inputs, inputs_json
from expander.core.formats.replay import replay
from expander.core.holds.changes import after_status, first_view
from expander.core.memory.memory import Memory
from expander.core.syntax.durations import parse_duration
from expander.core.syntax.patterns import PatternCompiler
from expander.core.syntax.problems import InputError
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.selectors import parse_selector
from expander.transport.wire.messages import read_request, write_reply
from expander.transport.wire.pods import Decoder
from tests.support.deciding import decided, policy_of, request_of
from tests.support.files import DATA, ROOT, first_yaml_block, json_lines
from tests.support.messages import GENERATIONS, encode_request, node, pod, request
from tests.support.status import Group, text_status

POLICY_TEXT = first_yaml_block("docs/policy.md")
POLICY = policy_of(POLICY_TEXT.replace("[preferred-affinity,", "[least-waste, preferred-affinity,"))
GROUPS = ["eks-spot-a", "eks-spot-b"]
OFFER = request(
    GROUPS,
    pods=[pod(labels={"a": "b"}, prefers=[(1, "zone", "a")], overhead={"cpu": "1"})],
    nodes=dict.fromkeys(GROUPS, node(labels={"zone": "a"}, taints=["t"])),
)
YAML_PIECES = st.sampled_from(
    [
        *"\n\t -:,[]{}#&*!|>'\"\\%?@()$~",
        *(
            "\n  ",
            "\n- ",
            ": ",
            "<<: ",
            "&a ",
            "*a",
            "---\n",
            "!!binary ",
            "!!int ",
            "null",
            "1e99",
            "0x",
            "9" * 30,
        ),
        *("\x00", "\x85", "\u2028", "\ufeff", "\u00b2", '"\\ud800"', "!%ff "),
    ]
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@st.composite
def damaged(draw, originals, pieces):
    """A real input with a few parts replaced, which gets deeper into a parser than noise does."""
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.randoms(use_true_random=True)).randint(0, len(content))
        content = content[:start] + draw(pieces) + content[start + draw(st.sampled_from([0, 1, 3, 20])) :]
    return content


@st.composite
def with_one_value_replaced(draw, originals):
    root = json.loads(json.dumps([draw(st.sampled_from(originals))]))
    places, containers = [], [root]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                containers.append(container[key])
    container, key = draw(st.randoms(use_true_random=True)).choice(places)
    container[key] = draw(JSON_VALUES)
    return root[0]


def assert_usable(validation):
    assert (validation.policy is None) == bool(validation.errors)
    assert all(str(problem).isprintable() for problem in validation.problems)
    if validation.policy:
        audit(validation.policy, GROUPS)
        decision = decided(validation.policy, request_of(OFFER))
        assert not any(step.failed for step in decision.steps)


def assert_decidable(read):
    decision = decided(POLICY, read)
    assert not any(step.failed for step in decision.steps)
    write_reply(decision.options)
    record = {"version": 1, "options": [{"nodeGroupId": group} for group in decision.groups]}
    line = json.dumps(record | {"inputs": inputs_json(Inputs(Call(read, 0), Memory()))}).encode()
    assert replay([line], POLICY).as_json() == {"total": 1, "changed": 0, "changes": [], "skipped": []}


@given(
    damaged([case["priorities"] for case in json_lines(DATA / "priorities.jsonl")[:97]], YAML_PIECES)
    | st.text()
)
def test_priorities(text):
    assert_usable(validate_data({"priorities": text}))


@given(damaged([POLICY_TEXT], YAML_PIECES))
def test_policy(text):
    assert_usable(validate_data({"policy": text}))


@given(
    damaged(
        [path.read_bytes() for path in sorted((ROOT / "examples").glob("*.yaml"))],
        YAML_PIECES.map(str.encode) | st.binary(max_size=2),
    )
    | st.binary()
)
def test_files(content):
    for validation in validate_each(content):
        assert_usable(validation)


@pytest.mark.parametrize(
    ("parse", "alphabet", "holds"),
    [
        (parse_selector, "ab1 /.-!=<>(),in", lambda selector: selector.matches({"a": "1"}) in (True, False)),
        (parse_duration, "0159.+-hmsn\u00b5", lambda seconds: abs(seconds) < 1e10),
        (parse_quantity, "0159.+-eEmkKMGi", lambda amount: amount.is_finite()),
    ],
    ids=["selector", "duration", "quantity"],
)
@given(data=st.data())
def test_small_languages(parse, alphabet, holds, data):
    with suppress(InputError):
        assert holds(parse(data.draw(st.text(alphabet, max_size=12) | st.text())))


PATTERN_PIECES = [
    *"abK-.*+?|()^$\u212a\u00e9",
    "(?i)",
    "[a-c]",
    "[^a]",
    "\\b",
    "\\d",
    "{2}",
    "spot",
    "SPOT",
    "\\Q",
]


@given(
    st.lists(st.lists(st.sampled_from(PATTERN_PIECES), max_size=5).map("".join), max_size=6),
    st.lists(st.sampled_from([*"abkK-1\u212a\u00c9", "spot", "Spot"]), max_size=6).map("".join),
)
def test_the_pattern_set_finds_what_trying_each_pattern_finds(texts, group):
    compiler, valid = PatternCompiler(), set()
    for text in texts:
        with suppress(InputError):
            valid.add(compiler.compile(text, 1).text)
    assert set(compiler.finish().matching(group)) == {text for text in valid if re2.search(text, group)}


@given(
    damaged(
        [
            json_lines(DATA / "status-reported.jsonl")[-1]["status"],
            text_status([Group("a", "Backoff", 2, 1)] * 2),
        ],
        YAML_PIECES,
    )
)
def test_status(text):
    with suppress(InputError):
        status = parse_status(text)
        assert all(group.target >= 0 for group in status.groups.values())
        after_status(first_view(POLICY, 0), status, status.time or 0)


@given(damaged([encode_request(OFFER, each) for each in GENERATIONS], st.binary(max_size=3)) | st.binary())
def test_wire_envelope(data):
    try:
        read = read_request(data, Decoder())
    except InputError:
        return
    assert_decidable(read)


@given(st.sampled_from(GENERATIONS), st.randoms(use_true_random=True))
def test_wire_contents(generation, rng):
    data = bytearray(encode_request(OFFER, generation))
    data[rng.randrange(len(data))] = rng.randrange(
        256
    )  # lengths mostly survive, so the damage is in a pod or node
    try:
        read = read_request(bytes(data), Decoder())
    except InputError:
        return
    assert_decidable(read)


@given(with_one_value_replaced([OFFER]))
def test_http_request(body):
    try:
        read = json_request.read_request(body)
    except InputError:
        return
    assert_decidable(read)


@given(
    with_one_value_replaced(json_lines(DATA / "journal-v1.jsonl")).map(json.dumps).map(str.encode)
    | damaged((DATA / "journal-v1.jsonl").read_bytes().splitlines(), st.binary(max_size=2))
)
def test_journal(line):
    result = replay([line], POLICY)
    assert result.total + len(result.skipped) == 1
