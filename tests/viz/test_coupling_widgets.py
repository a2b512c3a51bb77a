"""Neither nbval nor papermill fires a callback, so these tests set the values."""

import html
import re

import numpy as np
import pytest
import torch
from helpers import notebook_widgets, parts

from arith_core.coupling import CouplingConfig, MultiplicationConfig, shipped_decoder, write_addition, write_product
from arith_core.coupling.addition import parse_addition
from arith_core.coupling.questions import factors_in, require_fit
from arith_core.runs import load_network
from arith_core.training import Store
from arith_core.viz import coupling, scratchpads
from arith_core.viz.style import to_png

RUNS = [MultiplicationConfig.at(positions=positions) for positions in ("coupled", "nope")]


def widget(number, index=0):
    earlier = (
        {"methods": coupling.by_method(list(map(Store().find, RUNS))), "formats": {}, "sizes": {}}
        if number == 21
        else {}
    )
    return notebook_widgets(number, **earlier)[0][index]


def bold(text):
    return html.unescape("".join(re.findall("<b>(.*?)</b>", text.value)))


def test_position_widget_shows_tokens_and_ids():
    problem, first_significance, _, text, _ = parts(widget(21))
    problem.value, first_significance.value = "9 + 8", 5
    assert bold(text) == "09+08=00>90>71"
    ids = re.findall(r">(\d+)</div>", text.value)
    assert ("".join(ids[::2]), "".join(ids[1::2])) == ("76576567567567", "11122111222333")


def test_parity_and_product_widgets():
    bits, scratchpad, _, text, _ = parts(widget(20))
    bits.value = "11 01"
    assert bold(text) == "1101=1001"
    scratchpad.value = False
    assert bold(text) == "1101=1"
    problem, text, _ = parts(widget(22))
    problem.value = "9 × 12"
    assert bold(text) == "9*12=81+90=810>801"


def test_the_scratchpad_widget_steps_through_the_networks_own_tokens():
    problem, step, text, _ = parts(scratchpads.scratchpad_widget())
    assert (step.value, bold(text)) == (0, "201")
    step.value = step.max
    problem.value = "9*9"
    assert (step.max, step.value, bold(text)) == (5, 5, "81")
    step.value = 1
    assert re.sub("<.*?>", "", text.value).startswith("= 81, the last number of the scratchpad, reversed.9*9=18The")
    problem.value = f"{10**39}+{10**40 - 1}"
    step.value = step.max
    assert bold(text) == str(10**39 + 10**40 - 1)


WIDGETS = {
    "sum": lambda: widget(21),
    "parity": lambda: widget(20),
    "product": lambda: widget(22),
    "attention": lambda: widget(21, 1),
    "steps": scratchpads.scratchpad_widget,
}


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        *((name, "<img>*1" if name == "product" else "<img>+1", "&lt;img&gt;") for name in WIDGETS),
        ("sum", "7", "two operands"),
        ("sum", "1+" * 9000 + "1", "5,000 tokens"),
        ("parity", "1" * 9000, "5,000 tokens"),
        ("product", "1*2*3", "two numbers"),
        ("product", "-1*2", "negative"),
        ("attention", "12345678901234+1", "up to 9 operands, of up to 12 digits"),
        ("steps", "9" * 90 + "*" + "9" * 90, "5,000 tokens"),
        ("steps", "", "missing"),
    ],
    ids=lambda text: text[:12],
)
def test_a_mistake_is_shown_in_the_widget(name, typed, cause):
    box, *_, text, _ = parts(WIDGETS[name]())
    box.value = typed
    assert cause in text.value


def test_attention_widget_follows_both_controls():
    problem, head, _, image = parts(widget(21, 1))
    problem.value, head.value = "12345678+87654321+11111111", 3
    example = write_addition([12345678, 87654321, 11111111])
    figure = scratchpads.attention(shipped_decoder(), example, only=3)
    assert image.value == to_png(figure, dpi=90)
    assert figure.axes[0].get_title() == "layer 2, head 2"
    assert "".join(label.get_text() for label in figure.axes[0].get_xticklabels()) == f"^{example.text}"


def test_the_handmade_widget_builds_the_adder_that_it_needs():
    problem, _, text, image = parts(widget(23))
    problem.value = "123456+1"
    assert (bold(text), bool(image.value)) == ("123457", True)
    problem.value = f"{10**120 - 1}+1"
    assert (bold(text), bool(image.value)) == (str(10**120), False)


def test_attention_rows_are_the_writers_and_sum_to_one():
    example = write_addition([5, 7])
    pattern = scratchpads.attention(shipped_decoder(), example).axes[0].images[0].get_array()
    assert pattern.shape == (len(example.response) + 1, len(example.text) + 1)
    assert np.allclose(pattern.sum(axis=1), 1)


def test_map_widget_shows_the_chosen_variant():
    runs = list(map(Store().find, RUNS))
    name, _, image = parts(widget(21, 2))
    name.value = "NoPE"
    assert image.value == to_png(coupling.accuracy_maps({"NoPE": runs[1:]}), dpi=90)
    mesh = coupling.accuracy_maps(runs).axes[0].collections[0]
    assert mesh.get_array().tolist() == runs[0].details["accuracy"]


def writing(config, problem):
    controls, text, _ = scratchpads.writing_widget(load_network(config), problem).children
    return controls.children[0], text


@pytest.mark.parametrize("scale", ["full", "full_extended"])
def test_the_shipped_network_adds_past_its_training_box(scale):
    operands = [7**power for power in range(12, 24)]
    problem, text = writing(CouplingConfig.at(scale), "+".join(map(str, operands)))
    assert f"<b>{sum(operands)}</b> (right, as are all" in text.value
    assert "<mark>" not in text.value
    problem.value = "1+" + "9" * 40
    assert "reads up to 39 operands" in text.value


def test_the_shipped_network_multiplies_past_its_training_box():
    problem, text = writing(MultiplicationConfig.at("full_extended"), f"{7**14}*{3**24}")
    assert f"<b>{7**14 * 3**24}</b> (right, as are all" in text.value
    problem.value = "<img>*3"
    assert "<img" not in text.value


def test_a_network_that_writes_nonsense_is_shown_as_wrong():
    torch.manual_seed(0)
    _, text, _ = scratchpads.writing_widget(CouplingConfig.at().build_model().eval(), "57+48+96").children
    assert "<b>WRONG</b>: it is 201" in text.value
    assert "<mark>" in text.value


@pytest.mark.parametrize(
    ("config", "fits", "too_large", "limit"),
    [
        (
            CouplingConfig.at("full_extended"),
            "9" * 37 + "+1" * 38,
            "1+" * 39 + "1",
            "39 operands, of up to 37 digits",
        ),
        (MultiplicationConfig.at("full_extended"), "9" * 14 + "*" + "9" * 14, "9" * 15 + "*9", "up to 14 × 14 digits"),
    ],
    ids=["sums", "products"],
)
def test_a_problem_past_the_tables_names_the_largest_that_fits(config, fits, too_large, limit):
    model = load_network(config)
    require_fit(model, write_product(*factors_in(fits)) if "*" in fits else write_addition(parse_addition(fits)))
    assert limit in scratchpads.writing_widget(model, too_large).children[1].value


def test_a_product_that_is_too_long_to_show_names_the_limit():
    assert "a product of 40 by 40 digits" in scratchpads.scratchpad_widget("9" * 45 + "*" + "9" * 45).children[1].value
