"""Each recipe is valid, has a fallback, and passes the cases beside it."""

import json

import jsonschema
import pytest
import yaml

from expander.core.config.files import validate_file
from tests.support.files import RECIPES, ROOT

each_recipe = pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)


@each_recipe
def test_kubernetes_takes_it(recipe, cluster):
    cluster.kubectl("apply", "--dry-run=server", "-f", str(recipe))


@each_recipe
def test_it_has_no_problem_and_gives_the_built_in_expander_priorities(recipe):
    validation = validate_file(recipe.read_bytes())
    assert validation.problems == ()
    assert len(validation.policy.priorities) > 1


@each_recipe
def test_its_cases_pass_and_its_patterns_fit_their_groups(recipe, run):
    cases = recipe.with_suffix(".test.yaml")
    result = run("test", cases)
    assert result.exit_code == 0, result.stdout
    written = yaml.safe_load(cases.read_text())
    jsonschema.validate(written, json.loads((ROOT / "schema" / "test.schema.json").read_text()))
    result = run("check", recipe, "--strict", "--groups", ",".join(written["groups"]))
    assert result.exit_code == 0, result.stdout


@each_recipe
def test_no_pod_waits_for_ever_whichever_group_it_needs(recipe):
    policy = validate_file(recipe.read_bytes()).policy
    assert not policy.never
    assert [each.name for each in policy.workloads if each.waits and not each.max_wait] == []
