"""Learn from examples, and put queries to what was learned."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from arith_core.coupling.discovery.model import FoundWindowModel
from arith_core.coupling.discovery.study import LearnConfig
from arith_core.coupling.discovery.task import LEAST_EXACT
from arith_core.errors import RunError, UserError
from arith_core.training import Run, Store, get_run

MOST_TOKENS = 1_000_000  # of a response, unless the caller allows more


def learn(
    examples: str | Path | Iterable[Sequence[str]], *, store: Store | None = None, quiet: bool = False, **settings: Any
) -> Run:
    """`examples` is a file, or pairs of a query and its response. The window is in the run's `details`."""
    source = Path(examples) if isinstance(examples, str) else examples
    return get_run(
        LearnConfig.at(settings.pop("scale", "laptop"), examples=source, **settings), store=store, quiet=quiet
    )


def ask(run: Run, query: str, *, store: Store | None = None, most_tokens: int = MOST_TOKENS) -> str:
    """The network's own response, written token by token."""
    return Answerer(run, store or Store()).respond(query, most_tokens)


class Answerer:
    def __init__(self, run: Run, store: Store) -> None:
        if not isinstance(run, Run):
            raise UserError(f"ask takes a run, and not {run!r:.40}; arith_core.runs.load_run opens one by its key")
        if not isinstance(run.config, LearnConfig) or run.config.method != "window":
            raise UserError(f"{run.key} is no run of `arith learn` with a window, so it takes no queries")
        self.known = set(run.details["trained_alphabet"])
        self.model = cast(FoundWindowModel, store.load_model(run.config))

    def checked(self, query: str) -> str:
        query = query.strip(" ")
        if not query:
            raise UserError("the query is empty")
        for place, character in enumerate(query, start=1):
            if character not in self.known:
                raise UserError(f"character {place} of the query is {character!r}, which training never saw")
        return query

    def respond(self, query: str, most_tokens: int = MOST_TOKENS) -> str:
        response, ended = self.model.decode(self.checked(query), most_tokens)
        if not ended:
            raise RunError(f"the response to {query!r:.40} had not ended after {most_tokens:,} tokens: {response:.40}…")
        return response


def learned_in_words(run: Run) -> str:
    """What a run of `learn` has found, and how far that can be trusted."""
    details, exact = run.details, run.metrics["exact"]
    score = (
        f"{exact:.1%} of the {details['n_held_out']:,} longest examples, which were held out, are exactly right. "
        f"Training saw {details['n_trained']:,} shorter ones."
    )
    if details.get("window") is not None:
        window = "".join(f"\n  - {words}" for words in details["window"]) or " nothing."
        return f"A rule was found. Each next token depends on:{window}\n{score}"
    return f"{_NO_RULE[details.get('verdict')]}\n{score}"


_NO_RULE = {
    None: "This is a baseline, which looks for no window.",
    "no window": (
        "No small window explains these examples, so no rule was found. A scratchpad may help: let each response "
        "write out its steps, so that every token follows from a few earlier ones."
    ),
    "fits only": (
        "No rule was found: a window fits the shorter examples, but it fails on the longest. More examples may help, "
        "or a scratchpad: let each response write out its steps, so that every token follows from a few earlier ones."
    ),
    "not learned": (
        f"No rule is claimed: a small window explains every example, but the network is right on under "
        f"{LEAST_EXACT:.0%} of the longest. More examples or more steps may help, or a scratchpad with smaller steps."
    ),
}
