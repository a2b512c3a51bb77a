import json
import random

import numpy as np
import pytest
import torch
from helpers import ROOT

from arith_core.coupling import LearnConfig, ask, certify_learned, learn, write_addition
from arith_core.coupling.discovery.benchmark import TASKS, far_pairs
from arith_core.coupling.discovery.layout import Layout, Syntax
from arith_core.coupling.discovery.pairs import Pair, parse_pairs
from arith_core.coupling.discovery.slots import candidate_slots
from arith_core.errors import RunError, UserError
from arith_core.runs import load_network
from arith_core.training import get_run


def words(count, alphabet="aB#%é", longest=7):
    rng = random.Random(0)
    return list(dict.fromkeys("".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(count)))


REVERSALS = [Pair(word, word[::-1]) for word in words(400)]
QUICK = ["scale=smoke", "steps=60"]


def write(path, pairs):
    path.write_text("".join(f"{query}\t{response}\n" for query, response in pairs), encoding="utf-8")
    return path


def test_from_a_file_to_answers_at_any_length(arith, tmp_path):
    status, out, err = arith("learn", write(tmp_path / "pairs.tsv", REVERSALS), *QUICK, "--json")
    result = json.loads(out)
    assert (status, result["metrics"]) == (0, {"exact": 1.0}), err
    assert result["window"] == ["the token at this place in the first field of the query, counted from the right"]
    long = "".join(random.Random(1).choices("aB#%é", k=3000))
    assert json.loads(arith("ask", result["run"], long, "--json")[1]) == {"query": long, "response": long[::-1]}
    (tmp_path / "queries").write_text("aB\r\n\r\n#%a\n")
    assert arith("ask", result["run"], "--file", tmp_path / "queries")[1] == "Ba\na%#\n"

    (tmp_path / "queries").write_text("aB\naxB\n")
    status, out, err = arith("ask", result["run"], "--file", tmp_path / "queries")
    assert (status, out) == (2, "")
    assert "line 2: character 2 of the query is 'x', which training never saw" in err
    status, _, err = arith("ask", result["run"], long, "--most-tokens", 10)
    assert (status, "had not ended after 10 tokens" in err) == (1, True)


def test_the_key_covers_the_content(tmp_path):
    keys = [
        LearnConfig.at(examples=write(tmp_path / "a", pairs)).key for pairs in (REVERSALS, REVERSALS[1:], REVERSALS)
    ]
    assert keys[0] == keys[2] != keys[1]


def test_sorting_gets_no_rule_and_its_true_score(arith, tmp_path):
    pairs = [(word, "".join(sorted(word))) for word in words(700, "0123456789", 9)]
    _, out, err = arith("learn", write(tmp_path / "sorting", pairs), *QUICK, "--json")
    result = json.loads(out)
    assert (result["window"], "scratchpad" in err) == (None, True)
    assert result["metrics"]["exact"] < 0.2


def test_a_rule_that_fits_only_the_short_examples_is_not_claimed():
    pairs = [(word, word[::-1] if len(word) < 7 else word) for word in words(400)]
    run = learn(pairs, scale="smoke", steps=60)
    assert (run.details["verdict"], run.details["window"]) == ("fits only", None)
    with pytest.raises(RunError, match="had not ended"):
        ask(run, "aaaa", most_tokens=2)


def test_the_example_file_has_the_window_of_doubling():
    (found,) = LearnConfig.at(examples=ROOT / "examples" / "doubling.tsv").task().found.values()
    assert {slot.name for slot in found.slots} == {"query[0][right l]", "query[0][right l-1]"}


@pytest.mark.parametrize("task", ["multiplication", "short_division"])
def test_a_slot_reads_the_same_in_training_as_from_the_text_so_far(task):
    """So no slot can see a token that is not yet written, or the length of the answer."""
    pairs = far_pairs(task, 3, 1)
    syntax = Syntax.of(pairs)
    layout, ((query, response),) = Layout(syntax, pairs), pairs
    prefixes = [syntax.stages(Pair(query, response[:end])) for end in range(len(response) + 1)]
    for stage in range(1, syntax.n_stages + 1):
        own = [stages for stages in prefixes if len(stages) == stage + 1]
        for slot in candidate_slots(stage):
            assert slot.read(layout, layout.writers(stage)).tolist() == [slot.read_one(syntax, one) for one in own]


def test_the_benchmarks_examples_are_right():
    last = {name: far_pairs(name, 5, 1)[0] for name in TASKS}
    for name, base, sign in (("addition", 10, "+"), ("hexadecimal_addition", 16, "+"), ("plain_product", 10, "*")):
        a, b = (int(part, base) for part in last[name].query[:-1].split(sign))
        assert int(last[name].response[::-1], base) == (a + b if sign == "+" else a * b)
    assert not set(far_pairs("addition", 8, 100)) & set(LearnConfig.at(examples="addition").pairs())


def test_the_shipped_learned_adder_is_certified_and_a_damaged_one_is_not():
    run = get_run(LearnConfig.at(examples="many_operands", far_sizes=[40, 100], seed=1))  # of three, the certified one
    example = write_addition([10**60 - 1, 1, 0, 7**70])
    assert ask(run, example.query) == example.response
    network = load_network(run)
    certificate = certify_learned(network)
    assert certificate.holds
    assert len(certificate.margins) > 2 * 10**4
    with torch.no_grad():
        network.embed.weight[5] = network.embed.weight[6]
    assert np.count_nonzero(certify_learned(network).margins < 0) > 1000


def as_lines(template, header=""):
    return header + "".join(template.format(*pair) for pair in REVERSALS)


@pytest.mark.parametrize(
    "text",
    [
        as_lines("{}\t{}\r\n", "query\tresponse\r\n\r\n"),
        as_lines("{},{}\n"),
        as_lines('"{}";"{}";;\n', "Wort;Spiegel;;\n"),
        as_lines('{{"query": "{}", "response": "{}"}}\n'),
        as_lines('["{}", "{}"]\n'),
        as_lines("{1},{0},checked\n", "sep=,\nMy report,\nResponse,Query,Remarks\n"),
        as_lines('"{}"\t"{}"\n', '```tsv\n"input"\t"output"\n') + "```",
    ],
    ids=["tabs", "csv", "a spreadsheet", "json objects", "json lists", "titles and notes", "quoted tabs"],
)
def test_every_format_reads_alike(text):
    assert parse_pairs(text, "f") == REVERSALS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_lines("{}\t{}\n", "a\ta\nno tab here\n"), "line 2 has no tab"),
        (as_lines("{}\t{}\n", "aa\taa\naa\tB\n"), "line 2: the query 'aa' has two responses.*line 1"),
        ("a\tb\n", "too few examples"),
        ("".join(f"{number}\t1\n" for number in range(100, 200)), "one length"),
        (as_lines("{}\t{}\n", "a\ta\n" + "a" * 30_000 + "\ta\n"), "line 2 has 30,001 characters"),
        ('{"query": "a"}\n', "line 1 must be like"),
    ],
    ids=lambda text: text[:15],
)
def test_bad_input_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_pairs(text, "f")
