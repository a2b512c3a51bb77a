"""The README's figures are the records', the docs' Python runs, and their links lead somewhere."""

import json
import re
from statistics import median

import nbformat
import pytest
from helpers import ROOT, STUDIES
from scipy.stats import fisher_exact

from arith_core.coupling import (
    BENCHMARK,
    CouplingConfig,
    LearnConfig,
    MultiplicationConfig,
    ParityConfig,
    RelativeConfig,
)
from arith_core.modular import LweConfig, ModularConfig, StringsConfig
from arith_core.sequences import RankerConfig, SequencesConfig
from arith_core.training import Store
from tools import results

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
RECORDS = ROOT / "papermill_runs" / "recorded"


def recorded(config, metric, seeds=(0, 1, 2), **changes):
    return median(Store().find(one).metrics[metric] for one in config.replace(**changes).vary(seed=seeds))


def gcd_at_eight_terms(positions):
    records = [json.loads(path.read_text()) for path in RECORDS.glob("gcd-*.json")]
    wanted = {"positions": positions, "sampler": "default", "far_size": 8}
    return median(one["metrics"]["far_corner"] for one in records if wanted.items() <= one["config"].items())


def headline_figures():
    """For each notebook's row, the measured figures in it, in order."""
    easy_first = {"curriculum": "hard", "switch_share": 0.1, "stage_counts": "inv_sqrt"}
    curricula = [
        f"{recorded(ModularConfig.at(scale), 'tau_05', **changes):.{decimals}%}"
        for scale, decimals in (("laptop", 0), ("full", 1))
        for changes in (easy_first, {})
    ]
    sums = [recorded(ModularConfig.at("full", n_terms=n_terms), "tau_05") for n_terms in (16, 32)]
    sums += [recorded(ModularConfig.at("full", n_terms=n_terms), "tau_05", [0]) for n_terms in (64, 128)]
    for n_terms in (16, 128):
        sums.append(recorded(ModularConfig.at("full", n_terms=n_terms, sampler="default"), "tau_05", [0]))
    polynomials = StringsConfig.at("full", problem="polynomial_sum")
    product = MultiplicationConfig.at("full")
    ranker = RankerConfig.at(**SequencesConfig.RECORDED_CORPUS)
    dual = SequencesConfig.at("full", **SequencesConfig.RECORDED_CORPUS)
    r = recorded(dual, "r_totient", [0])
    rope = recorded(product, "far_corner", [0], positions="rope")
    adders = [CouplingConfig.at("full"), CouplingConfig.at("full_extended")]
    additions = [recorded(config, "far_corner") for config in adders]
    additions += [min(recorded(config, "far_corner", [seed]) for seed in range(3)) for config in adders]
    with_a_rule = [task for group, tasks in BENCHMARK.items() if group != "beyond a window" for task in tasks]
    assert len(with_a_rule) == 15
    shares = {
        "13": [recorded(polynomials, "solved", [0], sampler=sampler) for sampler in ("inv_sqrt", "default")],
        "20": [recorded(ParityConfig.at(), "far_corner")],
        "22": [recorded(product, "far_corner"), recorded(MultiplicationConfig.at("full_extended"), "far_corner"), rope],
        "25": [min(recorded(LearnConfig.at(examples=task, far_sizes=[40, 100]), "exact_40") for task in with_a_rule)],
        "32": [recorded(ranker, sources, [0]) for sources in ("network_algebra", "network_algebra_lookup")],
        "40": [gcd_at_eight_terms("coupled"), gcd_at_eight_terms("nope")],
    }
    adder = RelativeConfig.at(certify=True)
    assert recorded(adder, "sum_certified") == 1
    return {number: [f"{share:.0%}" for share in row] for number, row in shares.items()} | {
        "10": [f"{share:.1%}" for share in sums],
        "11": curricula,
        "14": [f"{recorded(ModularConfig.at('full_extended'), 'vernier_sum', [0]):.2%}"],
        "21": [f"{share:.1%}" for share in additions],
        "24": [f"{Store().find(adder).n_parameters:,}"],
        "30": [
            f"{recorded(dual, metric, [0], variant=variant):.1%}"
            for variant in ("dual", "vanilla")
            for metric in ("mma", "top_1")
        ],
        "31": [f"{r:.2f}".replace("-", "−")],
    }


def test_the_readmes_headline_figures_are_those_of_the_records():
    rows = re.findall(r"(?m)^\| \[(\d\d)_\S+ \|(.*)", PAGES[0].read_text(encoding="utf-8"))
    figures = {number: re.findall(r"[\d.]+%(?! of q)|−[\d.]+|[\d,]+(?= parameters)", row) for number, row in rows}
    assert {number: row for number, row in figures.items() if row} == headline_figures()


def test_the_readmes_recovered_secrets_are_those_of_the_records():
    def n_recovered(alpha):
        configs = LweConfig.at(n_terms=32, weight=3, alpha=alpha).vary(seed=range(20))
        return sum(Store().find(config).metrics["recovered"] == 1 for config in configs)

    regularised, plain = n_recovered(0.01), n_recovered(0.0)
    p = fisher_exact([[regularised, 20 - regularised], [plain, 20 - plain]]).pvalue
    sentence = f"{regularised} runs of 20 with it and {plain or 'none'} without (p = {p:.2f})"
    assert sentence in PAGES[0].read_text(encoding="utf-8")


def test_the_tables_of_results_are_those_of_the_records():
    page = results.PAGE.read_text(encoding="utf-8")
    assert page.count("<!-- end -->") >= 8
    assert results.rewritten(page) == page


def test_every_setting_is_documented():
    text = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("settings.md", "learning.md"))
    assert {name for study in STUDIES.values() for name in study.model_fields} <= set(re.findall(r"`(\w+)`", text))


BLOCKS = {
    f"{page.stem}-{index}": block
    for page in PAGES
    for index, block in enumerate(re.findall(r"(?s)```python\n(.*?)```", page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("name", BLOCKS)
def test_python_blocks_run(name):
    exec(BLOCKS[name], {"__name__": __name__})


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    cells = nbformat.read(path, 4).cells if path.suffix == ".ipynb" else []
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown") or path.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
