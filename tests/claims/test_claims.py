"""The rules, on made-up runs that are put into a store."""

import json
from collections import Counter

import pytest
import torch

from arith_core.claims import VERDICTS, scoreboard
from arith_core.modular import ModularConfig, StringsConfig
from arith_core.training import Store

LARGE = ModularConfig.at("paper")
CLAIM = "`inv_sqrt` beats `uni`, N=16"


def store_runs(config, shares):
    example = Store().find(ModularConfig.at())
    for one, share in zip(config.vary(seed=range(len(shares))), shares, strict=True):
        metrics = dict.fromkeys(["tau_05", "tau_1", "solved"], share)
        changes = {"config": one, "key": one.key, "metrics": metrics, "n_parameters": 10**6}
        Store().save(example.model_copy(update=changes), torch.nn.Linear(1, 1))


def row_of(claim):
    return next(row for row in scoreboard() if row.claim == claim)


def test_the_command_prints_28_claims_with_their_runs(arith):
    rows = [json.loads(line) for line in arith("claims", "--json")[1].splitlines()]
    assert Counter(row["paper"] for row in rows) == {"saxena": 15, "cho": 7, "nakasho": 6}
    assert {row["verdict"] for row in rows} <= set(VERDICTS)
    assert [row["notebook"] for row in rows if not row["runs"]] == [23]  # a theorem
    assert all((Store().recorded / f"{key}.json").exists() for row in rows for key in row["runs"])


@pytest.mark.parametrize(
    ("method", "baseline", "verdict"),
    [
        ([0.99, 0.98, 0.99], [0.95, 0.96, 0.97], "reproduced"),
        ([0.99, 0.94, 0.99], [0.95, 0.96, 0.97], "not at this scale"),
        ([0.95, 0.96, 0.97], [0.99, 0.98, 0.99], "contradicted"),
        ([0.55, 0.56, 0.57], [0.69, 0.68, 0.69], "not at this scale"),  # undertrained
        ([0.95], [0.99], "not at this scale"),
    ],
)
def test_a_users_larger_runs_decide(method, baseline, verdict):
    store_runs(LARGE, method)
    store_runs(LARGE.replace(sampler="uni"), baseline)
    row = row_of(CLAIM)
    assert (row.verdict, row.runs[0]) == (verdict, LARGE.key)


@pytest.mark.parametrize(
    ("changes", "verdict"), [({}, "reproduced"), ({"q": 32}, "partly"), ({"degree": 0}, "partly")], ids=str
)
def test_easier_polynomials_are_not_the_papers_problem(changes, verdict):
    config = StringsConfig.at("paper", problem="polynomial_sum", length=16, q=3329).replace(**changes)
    store_runs(config, [0.99])
    store_runs(config.replace(sampler="default"), [0.0])
    row = row_of("Easier examples help with sums of 16 polynomials")
    assert (row.verdict, row.runs[0]) == (verdict, config.key)


def test_runs_that_learned_nothing_or_had_unequal_budgets_change_no_verdict():
    before = [row.verdict for row in scoreboard()]
    at_32 = LARGE.replace(n_terms=32)
    store_runs(at_32, [0.01] * 3)
    store_runs(at_32.replace(filler=102), [0.01] * 3)
    store_runs(LARGE, [0.9] * 3)
    store_runs(LARGE.replace(sampler="uni", steps=10**6), [0.99] * 3)
    assert [row.verdict for row in scoreboard()] == before


@pytest.mark.parametrize(("q", "verdict"), [(257, "partly"), (974269, "reproduced")])
def test_the_token_output_is_judged_at_the_papers_modulus(q, verdict):
    angles = LARGE.replace(n_terms=32, q=q)
    store_runs(angles, [0.99] * 3)
    store_runs(angles.replace(output="token"), [0.9] * 3)
    row = row_of("An angle as output beats a token, N=32")
    assert (row.verdict, row.runs[0]) == (verdict, angles.key)


@pytest.mark.parametrize(("stage_counts", "counts"), [("inv_sqrt", True), ("uni", False)])
def test_only_a_curriculum_with_the_authors_stages_counts(stage_counts, counts):
    fixed_mix = LARGE.replace(stage_counts=stage_counts)
    store_runs(fixed_mix, [0.99] * 3)
    store_runs(fixed_mix.replace(curriculum="both", switch_share=0.03), [0.9] * 3)
    assert (fixed_mix.key in row_of("The fixed mix beats the best curriculum, N=16").runs) == counts
