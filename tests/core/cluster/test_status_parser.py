"""A run of statuses is read group by group, with the result of reading each as a whole."""

import pytest
import yaml

from expander.core.cluster.status import StatusParser, parse_status
from expander.core.syntax.problems import InputError
from tests.support.files import DATA, json_lines
from tests.support.status import Group, text_status, yaml_status

HEAD = "time: 2030-01-02 03:04:05 +0000 UTC\nautoscalerStatus: Running\nnodeGroups:\n"


@pytest.mark.parametrize("recording", ["status-reported.jsonl", "status-silent.jsonl"])
def test_recordings(recording):
    parser, texts = StatusParser(), [line["status"] for line in json_lines(DATA / recording)]
    assert list(map(parser.parse, texts)) == list(map(parse_status, texts))


@pytest.mark.parametrize("has_sorted_keys", [False, True], ids=["before 1.35", "from 1.35 on"])
def test_a_group_whose_probe_times_alone_have_moved_is_not_read_again(has_sorted_keys):
    parser = StatusParser()
    texts = [yaml_status([Group("same", ready=1), Group("grows", target=n, ready=1)]) for n in (1, 2)]
    if has_sorted_keys:
        texts = [yaml.safe_dump(yaml.safe_load(text), sort_keys=True) for text in texts]
    first, second = (parser.parse(text).groups for text in texts)
    assert parser.parse(texts[1]) == parse_status(texts[1])
    assert parser.parse(texts[1]).time
    assert (second["same"] is first["same"], second["grows"].target) == (True, 2)


@pytest.mark.parametrize(
    "text",
    [
        text_status([Group("a", target=2)]),
        yaml_status(
            [Group("a", "Backoff", error_message="one\n- name: b\n    lastProbeTime: x\n\ntwo " * 9)]
        ),
        HEAD + "- name: a\n  health: &same {maxSize: 3}\n- name: b\n  health: *same\n",
        HEAD + '- name: "a\n- b"\n',
        HEAD + "- name: a\n- name: b\nclusterWide: {}\ntime: 2031-01-02 03:04:05 +0000 UTC\n",
        HEAD + "- name: a\n- {}\n- name: a\n  health: {maxSize: 3}",
        "nodeGroups:\n- name: a\n",
    ],
)
def test_unusual_layouts(text):
    assert StatusParser().parse(text) == parse_status(text)
    assert parse_status(text).groups


def test_a_mistake_has_its_line_in_the_whole_text():
    with pytest.raises(InputError) as error:
        StatusParser().parse(HEAD + "- name: a\n- name: b: c\n")
    assert error.value.line == 5
