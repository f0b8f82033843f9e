"""The schema for editors agrees with the reader."""

import copy
import json

import jsonschema
import pytest
import yaml

from expander.core.config import (
    failover_reader,
    move_back_reader,
    policy_reader,
    price_list,
    window_reader,
    workload_reader,
)
from expander.core.config.class_reader import CONDITION_KEYS
from expander.core.config.revision import validate_data
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from tests.support.files import RECIPES, ROOT, first_yaml_block

SCHEMA = json.loads((ROOT / "schema" / "policy.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
REFERENCE = yaml.safe_load(first_yaml_block("docs/policy.md"))


def reader_accepts(policy):
    return validate_data({"policy": json.dumps(policy)}).policy is not None


def places(value, path=()):
    yield path, value
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


def changed(path, value):
    root = {"": copy.deepcopy(REFERENCE)}
    parent, key = root, ""
    for step in path:
        parent, key = parent[key], step
    parent[key] = value
    return root[""]


def test_it_has_the_readers_keys_and_steps():
    VALIDATOR.check_schema(SCHEMA)
    records = {
        frozenset(part["properties"])
        for _, part in places(SCHEMA)
        if isinstance(part, dict) and "properties" in part
    }
    of_reader = [
        keys
        for reader in (
            policy_reader,
            failover_reader,
            workload_reader,
            move_back_reader,
            window_reader,
            price_list,
        )
        for name, keys in vars(reader).items()
        if name.endswith("_KEYS")
    ]
    assert records == set(map(frozenset, [*of_reader, CONDITION_KEYS]))
    assert SCHEMA["definitions"]["tieBreaker"]["anyOf"][0]["enum"] == list(BUILT_IN_TIE_BREAKERS)


@pytest.mark.parametrize("example", RECIPES, ids=lambda path: path.name)
def test_examples_fit(example):
    VALIDATOR.validate(
        yaml.safe_load(yaml.safe_load(example.read_text())["data"].get("policy", "version: 1"))
    )


def test_both_judge_a_change_of_shape_alike():
    assert reader_accepts(REFERENCE)
    VALIDATOR.validate(REFERENCE)
    for path, value in places(REFERENCE):
        variants = [[[value]]]
        if isinstance(value, dict):
            variants += [value | {"surprise": "x"}]
        if isinstance(value, list):
            variants += [value[0]]
        if isinstance(value, int | float):
            variants += [-1]
        for variant in variants:
            policy = changed(path, variant)
            assert VALIDATOR.is_valid(policy) == reader_accepts(policy), (path, variant)
