"""Tells the species of an iris from its measurements."""

import functools
from dataclasses import astuple, dataclass
from typing import Literal

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

Species = Literal["setosa", "versicolor", "virginica"]


@dataclass
class Flower:
    """Its measurements, in centimetres."""

    sepal_length: float
    sepal_width: float
    petal_length: float
    petal_width: float


@dataclass
class Prediction:
    species: Species
    probability: float


def predict(flower: Flower) -> Prediction:
    """The likeliest species."""
    (chances,) = _model().predict_proba([astuple(flower)])
    return Prediction(_model().classes_[chances.argmax()], chances.max())


@functools.cache
def _model() -> LogisticRegression:
    flowers = load_iris()
    return LogisticRegression(max_iter=500).fit(flowers.data, flowers.target_names[flowers.target])
