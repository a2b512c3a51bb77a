"""Neither nbval nor papermill fires a callback, so these tests set the values."""

import html
import re

import numpy as np
import pytest

from arith_core.coupling import HandmadeAdder, MultiplicationConfig, shipped_decoder, write_addition
from arith_core.training import Store
from arith_core.viz import any_length, coupling


def parts(widget):
    controls, text, image = widget.children
    return *controls.children, text, image


def bold(text):
    return html.unescape("".join(re.findall("<b>(.*?)</b>", text.value)))


def test_position_widget_shows_tokens_and_ids():
    problem, first_significance, _, text, _ = parts(coupling.position_widget())
    problem.value, first_significance.value = "9 + 8", 5
    assert bold(text) == "09+08=00>90>71"
    ids = re.findall(r">(\d+)</div>", text.value)
    assert ("".join(ids[::2]), "".join(ids[1::2])) == ("76576567567567", "11122111222333")


def test_parity_and_product_widgets():
    bits, scratchpad, _, text, _ = parts(coupling.parity_widget())
    bits.value = "11 01"
    assert bold(text) == "1101=1001"
    scratchpad.value = False
    assert bold(text) == "1101=1"
    problem, text, _ = parts(coupling.product_widget())
    problem.value = "9 × 12"
    assert bold(text) == "9*12=81+90=810>801"


def test_the_scratchpad_widget_steps_through_the_networks_own_tokens():
    problem, step, text, _ = parts(any_length.scratchpad_widget())
    step.value = step.max
    assert bold(text) == "201"
    problem.value = "9*9"
    assert (step.max, step.value, bold(text)) == (5, 5, "81")
    step.value = 1
    assert re.sub("<.*?>", "", text.value).startswith("9*9=18The network")
    problem.value = f"{10**39}+{10**40 - 1}"
    step.value = step.max
    assert bold(text) == str(10**39 + 10**40 - 1)


WIDGETS = {
    "sum": coupling.position_widget,
    "parity": coupling.parity_widget,
    "product": coupling.product_widget,
    "attention": lambda: coupling.attention_widget(HandmadeAdder(6, 5).model),
    "steps": any_length.scratchpad_widget,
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
        ("attention", "1234567+1", "position IDs up to [9, 3]"),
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
    problem, head, _, image = parts(coupling.attention_widget(shipped_decoder()))
    pictures = {bytes(image.value)}
    for control, value in ((problem, "123456789+987654321+5"), (head, 3)):
        control.value = value
        pictures.add(bytes(image.value))
    assert len(pictures - {b""}) == 3


def test_attention_rows_are_the_writers_and_sum_to_one():
    example = write_addition([5, 7])
    pattern = coupling.attention(shipped_decoder(), example).axes[0].images[0].get_array()
    assert pattern.shape == (len(example.response) + 1, len(example.text) + 1)
    assert np.allclose(pattern.sum(axis=1), 1)


def test_map_widget_shows_the_chosen_variant():
    runs = [Store().find(MultiplicationConfig.at(positions=positions)) for positions in ("coupled", "nope")]
    name, _, image = parts(coupling.map_widget(coupling.by_method(runs)))
    first = bytes(image.value)
    name.value = "NoPE"
    assert bytes(image.value) not in (first, b"")
    mesh = coupling.accuracy_maps(runs).axes[0].collections[0]
    assert mesh.get_array().tolist() == runs[0].details["accuracy"]
