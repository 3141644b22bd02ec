"""Fit a head's weights. Each loss has a penalty, and the same examples give the same weights."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_BOUNDS = {"+": (0, None), "-": (None, 0), "any": (None, None)}


@dataclass(frozen=True)
class Example:
    """The candidates of one query, or any other rows that belong together."""

    project: str
    features: dict
    labels: np.ndarray
    """True for each row that should score high."""
    weight: float | np.ndarray = 1.0


def rows_of(features, used):
    """Some candidates' features. One that is a single number holds for them all."""
    return {name: values[used] if np.ndim(values) else values for name, values in features.items()}


def logistic(examples, signs, penalty=0.1, prior=None):
    """Weights whose score is the log-odds of a row's label.

    `signs` gives each feature "+", "-", "any", or a number that is its weight whatever the examples say. `prior` holds
    the weights that the penalty pulls towards, else 0.
    """
    rows, labels, shares = _stacked(examples, signs)

    def loss(weights):
        scores = rows @ weights
        return shares @ (np.logaddexp(0, scores) - labels * scores), (shares * (expit(scores) - labels)) @ rows

    return _minimised(loss, signs, penalty, prior)


def listwise(examples, signs, penalty=0.1, prior=None, among=1):
    """Weights that put each labelled row among the first so many of its example's rows."""
    examples = [example for example in examples if example.labels.any() and not example.labels.all()]
    rows, labels, shares = _stacked(examples, signs)
    labels, owners = labels > 0, np.arange(len(examples)).repeat([len(example.labels) for example in examples])
    (good, of_good), (others, of_others) = ((rows[which], owners[which]) for which in (labels, ~labels))
    starts, shares = np.flatnonzero(np.diff(of_others, prepend=-1)), shares[labels] / np.bincount(of_good)[of_good]

    def loss(weights):
        scores = others @ weights
        top = np.maximum.reduceat(scores, starts)
        masses = np.exp(scores - top[of_others])
        totals = np.add.reduceat(masses, starts)
        behind = (top + np.log(totals / among))[of_good] - good @ weights
        pull = shares * expit(behind)
        push = (np.bincount(of_good, pull) / totals)[of_others] * masses
        return shares @ np.logaddexp(0, behind), push @ others - pull @ good

    return _minimised(loss, signs, penalty, prior)


def any_first(examples, signs, penalty=0.1):
    """Weights that put some labelled row first. This loss is not convex, but the search always starts at one point."""
    examples = [example for example in examples if example.labels.any()]
    rows, labels, shares = _stacked(examples, signs)
    sizes = [len(example.labels) for example in examples]
    owners, starts = np.arange(len(examples)).repeat(sizes), np.cumsum([0, *sizes[:-1]])

    def loss(weights):
        scores = rows @ weights
        masses = np.exp(scores - np.maximum.reduceat(scores, starts)[owners]) + 1e-300
        totals, good = np.add.reduceat(masses, starts), np.add.reduceat(masses * labels, starts)
        pull = masses / totals[owners] - masses * labels / good[owners]
        return shares[starts] @ np.log(totals / good), (shares * pull) @ rows

    return _minimised(loss, signs, penalty, None)


def _stacked(examples, signs):
    def column(example, values):
        return np.broadcast_to(np.asarray(values, np.float64), len(example.labels))

    rows = [np.column_stack([column(one, one.features.get(name, 0)) for name in signs]) for one in examples]
    labels, shares = ([column(one, getattr(one, name)) for one in examples] for name in ("labels", "weight"))
    return np.concatenate(rows), np.concatenate(labels), np.concatenate(shares)


def _minimised(loss, signs, penalty, prior):
    start = np.array([(prior or {}).get(name, 0) for name in signs], np.float64)

    def penalised(weights):
        value, gradient = loss(weights)
        return value + penalty * np.sum((weights - start) ** 2) / 2, gradient + penalty * (weights - start)

    bounds, options = (
        [_BOUNDS.get(sign, (sign, sign)) for sign in signs.values()],
        {"ftol": 1e-12, "gtol": 1e-6, "maxiter": 5000},
    )
    found = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return {name: round(float(weight), 2) + 0.0 for name, weight in zip(signs, found.x, strict=True)}
