"""What a run of `arith learn` has found, in words and as a picture."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from arith_core.coupling.learning.examples import places_in_words
from arith_core.coupling.learning.form import Spelling
from arith_core.coupling.learning.task import LearnConfig
from arith_core.coupling.machines import wording
from arith_core.coupling.machines.machine import Machine
from arith_core.coupling.windows.layout import Layout, Pair
from arith_core.coupling.windows.slots import ABSENT, Slot
from arith_core.training import Run
from arith_core.training.store import own_data
from arith_guess.errors import UserError

_SCRATCHPAD = "scratchpad: let each response write out its steps, so that every token follows from a few earlier ones."
_EXAMPLES_LOOKED_AT, _LONGEST_WORKED = 1500, 14


def has_rule(run: Run) -> bool:
    """A run that was stored without `n_wrong` was held to a laxer test."""
    return run.details.get("verdict") == "rule" and "n_wrong" in run.details


def learned_in_words(run: Run) -> str:
    """What a run of `learn` has found, and how far that can be trusted."""
    details = run.details
    if "verdict" not in details:
        return f"This is a baseline, which looks for no rule.\n{_tested(run)}"
    if "n_wrong" not in details:
        return "No rule is claimed: this run was not tested on every example. Give its file to `arith learn` again."
    parts = [_finding(run)]
    if details["verdict"] in ("rule", "exceptions"):
        parts.append(_machine(run) if "machine" in details else _window(run))
    elif "by_length" in details:
        parts.append(f"The best that was found, by the length of the query:\n{length_table(details['by_length'])}")
    return "\n".join([*parts, _tested(run)])


def _finding(run: Run) -> str:
    details = run.details
    family = "machine" if "machine" in details else "window"
    match details["verdict"]:
        case "rule":
            return "A rule was found."
        case "exceptions":
            return (
                f"No rule is claimed, but one fits all the examples except {details['n_wrong']:,}: {_places(run)}. If "
                "those are mistakes, or a header, mend them and learn again; if they are right, the rule only "
                "approximates."
            )
        case "trails off":
            return (
                f"No rule was found: the best {family} may only approximate one. {_doubt(details)}, so "
                "rarer cases, such as a longer carry, may be missing from the file. "
                f"More examples may help, or a {_SCRATCHPAD}"
            )
        case "fits only":
            return (
                "No rule was found: a window fits the training examples, but not the held-out ones. "
                f"More examples may help, or a {_SCRATCHPAD}"
            )
        case "not learned":
            return (
                f"No rule is claimed: a small window explains every example, but the network gets "
                f"{details['n_wrong']:,} wrong: {_places(run)}. Unless those are mistakes, more examples or more steps "
                "may help, or a scratchpad with smaller steps."
            )
    tried = "Neither a window nor a" if getattr(run.config, "after_windows", False) else "No"
    return f"{tried} small {family} explains these examples, so no rule was found. It may help to use a {_SCRATCHPAD}"


def _doubt(details: Mapping[str, Any]) -> str:
    if "doubt" in details:
        return str(details["doubt"])
    count, what = details["doubts"][0]["n_examples"], details["doubts"][0]["what"]
    return f"Only {count} of the examples {'depends' if count == 1 else 'depend'} on {what}"


def _places(run: Run) -> str:
    """The same examples may come from a file with other line numbers, so those are not kept with the run."""
    places = own_data.load(f"places-{getattr(run.config, 'fingerprint', None)}")
    named = [places[index] if places else f"example {index + 1}" for index in run.details["wrong"]]
    return places_in_words(named, run.details["n_wrong"])


def _short_examples(run: Run) -> list[Pair]:
    """Of those that it gets right. A run keeps none of them, so there may be none at hand."""
    with suppress(UserError):
        pairs = cast(LearnConfig, run.config).pairs()
        right = [pair for place, pair in enumerate(pairs) if place not in run.details["wrong"]]
        return sorted(right, key=lambda pair: len(pair.query))[:_EXAMPLES_LOOKED_AT]
    return []


def _window(run: Run) -> str:
    slots = "".join(f"\n  - {words}" for words in run.details["best_window"]) or " nothing."
    words = f"It is a trained transformer, in which each next token depends on:{slots}"
    config, examples = cast(LearnConfig, run.config), _short_examples(run)
    fitting = [pair for pair in examples if 0 < len(pair.response) <= 4 * _LONGEST_WORKED >= len(pair.query)]
    if not fitting:
        return words
    pair = fitting[-1]
    layout = Layout(config.syntax, [pair])
    writers = layout.writers(1)
    step = (len(writers.target) - 1) // 2
    window = [slot for slot in map(Slot.named, run.details["slots"][0]) if slot.stage >= 0]
    read = {int(slot.locate(layout, writers)[step]) for slot in window} - {ABSENT}
    # The layout has one token between the query's fields and the response.
    query = pair.query.removesuffix("=") if "=" in config.separators else pair.query
    cells = [Spelling(config.words).text(token) for token in f"{query}→{pair.response}"]
    marks = ["?" if place == len(query) + 1 + step else "^" * (place in read) for place in range(len(cells))]
    return f"{words}\nTo write the token at ?, it looks at those at ^:\n{wording.as_text([cells, marks])}"


def _machine(run: Run) -> str:
    machine, spell = Machine.from_json(run.details["machine"]), Spelling(cast(LearnConfig, run.config).words).text
    n_states = f"{machine.n_states} state{'s' * (machine.n_states > 1)}"
    lines = [f"It is a machine with {n_states}, extracted from a recurrent network."]
    lines += [f"  - {words}" for words in wording.describe(machine, spell)]
    if examples := _short_examples(run):
        lines += ["Its states:", *(f"  {words}" for words in wording.states_in_examples(machine, examples, spell))]
        fitting = [pair for pair in examples if len(pair.query) <= _LONGEST_WORKED] or examples[:1]
        query, response = max(fitting, key=lambda pair: _liveliness(machine, pair))
        lines.append(f"Its hidden scratchpad, from {spell(query)} to {spell(response)}:")
        lines.append("\n\n".join(map(wording.as_text, wording.scratchpad(machine, query, spell))))
    return "\n".join(lines)


def _liveliness(machine: Machine, pair: Pair) -> tuple[int, int]:
    """A good worked example shows many states and many different moves."""
    situations = {situation for situation, _ in machine.steps(pair.query)}
    return len({state for state, _, _ in situations}), len(situations)


def length_table(rows: Sequence[Mapping[str, Any]]) -> str:
    cells = [[_span(row["shortest"], row["longest"]), f"  {row['n']:,}", f"  {row['exact']:.1%}"] for row in rows]
    return wording.as_text([["length", "  examples", "  right"], *cells])


def _tested(run: Run) -> str:
    details, exact = run.details, run.metrics["exact"]
    counts = f"{details['n_trained']:,} examples, and tested on {details['n_held_out']:,} held-out ones"
    verb = "sought in" if "machine" in details else "trained on"
    words = f"It was {verb} {counts}, of which {exact:.1%} are exactly right."
    if "lengths" not in details:
        return words
    trained, held_out = (_span(*details["lengths"][part]) for part in ("trained", "held_out"))
    tokens = "words" if cast(LearnConfig, run.config).words else "characters"
    untested = "Other lengths are" if trained == held_out else "Longer queries are"
    return f"{words} The queries had {trained} {tokens} in training, and {held_out} in the test. {untested} untested."


def _span(least: int, most: int) -> str:
    return str(least) if least == most else f"{least} to {most}"
