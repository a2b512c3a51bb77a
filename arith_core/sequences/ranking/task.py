"""Training the ranker on validation sequences, and scoring the whole predictor."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import functional

from arith_core.sequences.corpus import sample, the_corpus
from arith_core.sequences.embedding import probe_keywords
from arith_core.sequences.lookup import Index
from arith_core.sequences.ranking.clues import clues
from arith_core.sequences.ranking.evidence import Evidence, Question, gather
from arith_core.sequences.ranking.model import ClueBatch, Clues, Ranker, collate
from arith_core.sequences.scoring import BUCKETS, bucket_of
from arith_core.training import Evaluation, Task, random_stream

if TYPE_CHECKING:
    from arith_core.sequences.ranking.config import RankerConfig

Kind = Literal["last", "short", "gap"]
SOURCES = ("network", "algebra", "lookup", "network_algebra", "network_algebra_lookup")
SURE = 0.9
_TRAINING_SHARES = (0.08, 0.08, 0.04, 0.4, 0.4)
_KINDS: dict[Kind, float] = {"last": 1, "short": 0.5, "gap": 0.08}  # questions, as a share of the part's size
_HELD_OUT, _PROBE_SIZE = 0.1, 6000


class Case(NamedTuple):
    evidence: Evidence
    truth: int


class Table(NamedTuple):
    clues: Clues
    right: int  # 0 if no candidate is


def _table(case: Case, sources: str) -> Table:
    values, rows = clues(case.evidence.only(sources))
    return Table(rows, 1 + values.index(case.truth) if case.truth in values else 0)


def _question(rng: np.random.Generator, terms: list[int], kind: Kind) -> tuple[Question, int]:
    """`short` shows 2 to 12 terms, as people type them. `gap` hides one of 5 or more, and not the last."""
    if kind == "gap":
        terms = terms[: 5 + int(rng.random() ** 2 * (len(terms) - 4))]
        place = int(rng.integers(len(terms) - 1))
        return Question(terms[:place], terms[place + 1 :]), terms[place]
    place = len(terms) - 1 if kind == "last" else int(rng.integers(2, min(13, len(terms))))
    return Question(terms[:place], []), terms[place]


class RankerTask(Task[Ranker, ClueBatch]):
    def __init__(self, config: "RankerConfig") -> None:
        self.config, self.network = config, config.load_network()
        self.corpus = the_corpus(config.corpus, config.fingerprint, config.test_part)
        self.parts = self.corpus.parts

    @cached_property
    def index(self) -> Index:
        """Of the training part only, so that no question can find its own entry."""
        return Index(self.parts["train"])

    def _cases(self, sequences: Sequence[list[int]], kind: Kind) -> list[Case]:
        rng = random_stream("decoding", list(_KINDS).index(kind))
        questions, truths = zip(*(_question(rng, terms, kind) for terms in sequences), strict=True)
        return [Case(evidence, truths[place]) for place, evidence in gather(questions, self.network, self.index)]

    @cached_property
    def _validation(self) -> tuple[list[list[int]], list[list[int]]]:
        """The sequences that the ranker is trained on, and others."""
        everything = sample(self.parts["validation"], random_stream("validation"), None)
        count = min(self.config.train_size, len(everything) * 3 // 4)
        return everything[:count], everything[count:]

    def _tables(self, held_out: bool) -> list[list[Table]]:
        """Each case as each set of sources sees it: to train on, or for the learning curve."""
        sequences = self._validation[0]
        cut = int(_HELD_OUT * len(sequences))
        part = sequences[:cut] if held_out else sequences[cut:]
        cases = [
            case for kind, share in _KINDS.items() for case in self._cases(part[: 1 + int(share * len(part))], kind)
        ]
        return [[_table(case, sources) for sources in SOURCES] for case in cases]

    @cached_property
    def _training(self) -> list[list[Table]]:
        return self._tables(held_out=False)

    @cached_property
    def _held_out(self) -> list[list[Table]]:
        return self._tables(held_out=True)

    def build_model(self) -> Ranker:
        return self.config.build_model()

    def batches(self, step: int) -> list[ClueBatch]:
        rng, tables, size = random_stream("train", self.config.seed, step), self._training, self.config.batch_size
        picks = zip(
            rng.integers(len(tables), size=size), rng.choice(len(SOURCES), size, p=_TRAINING_SHARES), strict=True
        )
        return [collate(*zip(*(tables[case][sources] for case, sources in picks), strict=True))]

    def loss(self, model: Ranker, batch: ClueBatch) -> Tensor:
        return functional.cross_entropy(model(batch), batch.right)

    def validate(self, model: Ranker) -> dict[str, float]:
        ranks, confidence = _ranks(model, [tables[-1] for tables in self._held_out])
        return {"top_1": float((ranks == 1).mean()), "brier": float(((confidence - (ranks == 1)) ** 2).mean())}

    def evaluate(self, model: Ranker) -> Evaluation:
        config = self.config
        on_test = config.test_part == "test"
        sequences = sample(self.parts["test"], random_stream("test"), None) if on_test else self._validation[1]
        sequences = sequences[: config.test_size]
        details: dict[str, Any] = {}
        for kind, share in _KINDS.items():
            start = time.process_time()
            cases = self._cases(sequences[: max(1, int(share * len(sequences)))], kind)
            scores = {SOURCES[-1]: _scores(model, cases, SOURCES[-1])}
            seconds = time.process_time() - start
            scores = {sources: _scores(model, cases, sources) for sources in SOURCES[:-1]} | scores
            details[kind] = {"n": len(cases), "cpu_seconds": round(seconds, 1), "families": _families(cases), **scores}
        details["probe"] = probe_keywords(self.network, self.corpus, config.test_part, min(_PROBE_SIZE, len(sequences)))
        last = details["last"]
        return Evaluation({sources: last[sources]["top_1"] for sources in SOURCES}, details)


def _ranks(model: Ranker, tables: Sequence[Table]) -> tuple[Any, Any]:
    """The rank of each true term, or infinity, and the confidence of each first answer."""
    pairs = list(zip(model.confidences([table.clues for table in tables]), tables, strict=True))
    ranks = [(chances >= chances[right - 1]).sum() if right else np.inf for chances, (_, right) in pairs]
    return np.array(ranks), np.array([chances.max(initial=0) for chances, _ in pairs], dtype=float)


def _scores(model: Ranker, cases: Sequence[Case], sources: str) -> dict[str, Any]:
    ranks, confidence = _ranks(model, [_table(case, sources) for case in cases])
    right, sure, buckets = ranks == 1, confidence >= SURE, np.array([bucket_of(case.truth) for case in cases])
    tenths = np.minimum(confidence * 10, 9).astype(int)
    return {
        "top_1": float(right.mean()),
        "top_10": float((ranks <= 10).mean()),
        "answered": float((confidence > 0).mean()),
        "sure": int(sure.sum()),
        "sure_right": int(right[sure].sum()),
        # Each as the number of questions, and of those the number right.
        "by_bucket": {
            name: [int((buckets == i).sum()), int(right[buckets == i].sum())] for i, name in enumerate(BUCKETS)
        },
        "by_confidence": [
            [round(float(confidence[tenths == i].mean()), 4), int((tenths == i).sum()), int(right[tenths == i].sum())]
            for i in np.unique(tenths)
        ],
    }


def _families(cases: Sequence[Case]) -> dict[str, list[int]]:
    """How often each family has the guessers' first guess, and how often that is right."""
    counts: dict[str, list[int]] = {}
    for evidence, truth in cases:
        for guess in evidence.guesses[:1]:
            tried, right = counts.get(guess.family, [0, 0])
            counts[guess.family] = [tried + 1, right + (guess.value == truth)]
    return dict(sorted(counts.items(), key=lambda item: -item[1][1]))
