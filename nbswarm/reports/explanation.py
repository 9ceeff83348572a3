"""One prediction, worked through Bayes' rule as one would by hand."""

import math
from functools import partial

import numpy as np

from nbcore import Explanation, Term
from nbswarm.reports import plots
from nbswarm.reports.document import (
    Block,
    Cell,
    Figure,
    Table,
    Text,
    counted,
    from_log,
    largest,
    notes,
    number,
    short,
)

MAX_CLASSES = 6
MAX_TERMS = 20
MAX_NAMED = 8


def explanation_blocks(worked: Explanation, max_terms: int = MAX_TERMS) -> list[Block]:
    """Of a long product, only the strongest factors get a line; the others share one."""
    shown = largest(worked.probabilities, MAX_CLASSES)
    factors = _factors(worked, max_terms)
    evidence = float(np.logaddexp.reduce(worked.log_joint))

    def line(name: str, logs: list[float]) -> list[Cell]:
        return [name, *(from_log(logs[at]) for at in shown)]

    rows = [line("prior", worked.log_prior), *(line(f"× {name}", logs) for name, logs in factors)]
    rows += [
        line("= product", worked.log_joint),
        ["÷ evidence", *[from_log(evidence)] * len(shown)],
        line("= posterior", [log - evidence for log in worked.log_joint])
        if evidence > -math.inf
        else ["= posterior", *(number(worked.probabilities[at]) for at in shown)],
    ]
    header = ["Bayes' rule", *(short(worked.classes[at], 24) for at in shown)]
    blocks: list[Block] = [Table(header, rows, totals=3), *notes(_remarks(worked, evidence))]
    if len(worked.classes) > 1:
        blocks.append(_contributions(worked, factors))
    return blocks


def verdict(worked: Explanation) -> Text:
    sure = number(max(worked.probabilities))
    return Text(f"Answer: {worked.label}, with probability {sure}.", "answer")


def _name(term: Term) -> str:
    times = f", {term.count} times" if term.count > 1 else ""
    column = "column " * term.column.isdigit() + short(term.column, 28)  # "× 2 = 5" would mislead
    if not term.value:
        return column
    weight = f", weight {term.weight:.2f}" if term.weight != 1 and not term.skipped else ""
    return f"{'branch ' * term.branch}{column} = {short(term.value, 28)}{times}{weight}"


def _rivals(worked: Explanation) -> tuple[int, int]:
    """The answer's place, and the runner-up's."""
    best = worked.classes.index(worked.label)
    others = [at for at in range(len(worked.classes)) if at != best]
    return best, max(others, key=worked.log_joint.__getitem__, default=best)


def _bits(logs: list[float], best: int, second: int) -> float:
    return 0.0 if logs[best] == logs[second] else (logs[best] - logs[second]) / math.log(2)


def _factors(worked: Explanation, limit: int) -> list[tuple[str, list[float]]]:
    terms, rivals = [term for term in worked.terms if not term.skipped], _rivals(worked)
    strengths = [abs(_bits(term.log_likelihood, *rivals)) for term in terms]
    kept = largest(strengths, limit if len(terms) > limit + 1 else None)
    factors = [(_name(terms[at]), terms[at].log_likelihood) for at in kept]
    if rest := [term.log_likelihood for at, term in enumerate(terms) if at not in kept]:
        factors.append((f"{len(rest):,} weaker factors", np.sum(rest, axis=0).tolist()))
    return factors


def _remarks(worked: Explanation, evidence: float) -> list[str]:
    classes = len(worked.classes)
    if evidence == -math.inf:
        remarks = ["Every class is ruled out, so the priors answer. An alpha above 0 avoids that."]
    elif classes > MAX_CLASSES:
        remarks = [
            f"These are the {MAX_CLASSES} likeliest classes. The evidence is the sum of the "
            f"products of all {classes:,}."
        ]
    else:
        products = " + ".join(f"{from_log(log)}" for log in worked.log_joint)
        remarks = [f"The evidence is the sum of the products: {products}."]
    if any(term.weight != 1 for term in worked.terms):
        remarks.append(
            "The model is tuned: a factor is a likelihood raised to its column's weight, and only "
            "its ratio between classes matters."
        )
    elif any(max(term.log_likelihood) > 0 for term in worked.terms):
        remarks.append("A factor above 1 is a density or a weight, and not a probability.")
    if any(term.branch for term in worked.terms):
        remarks.append(
            "A branch's factor is the share of each class that takes it. The other factors are "
            "learned from the rows of the last branch."
        )
    skipped: dict[str, list[str]] = {}
    for term in worked.terms:
        if term.skipped:
            name = _name(term) if term.value else short(term.column)
            skipped.setdefault(term.skipped, []).append(name)
    for reason, names in skipped.items():
        more = f" and {counted(len(names) - MAX_NAMED, 'other')}" * (len(names) > MAX_NAMED)
        remarks.append(f"Left out ({reason}): {', '.join(names[:MAX_NAMED])}{more}.")
    return remarks


def _contributions(worked: Explanation, factors: list[tuple[str, list[float]]]) -> Figure:
    best, second = _rivals(worked)
    lengths = [
        (name, _bits(logs, best, second)) for name, logs in [("prior", worked.log_prior), *factors]
    ]
    winner, rival = (plots.label(worked.classes[at]) for at in (best, second))
    return Figure(
        f"What each factor contributes: to the right for {winner}, to the left for {rival}. "
        "One bit doubles the odds.",
        partial(plots.bars, lengths=lengths, scale=f"bits for {winner} against {rival}"),
        plots.bars_inches(len(lengths)),
    )
