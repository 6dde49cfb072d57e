"""Reads handwritten digits of the UCI data that scikit-learn carries. It learns from the first thousand."""

from sklearn.datasets import load_digits
from sklearn.svm import SVC

_digits = load_digits()
_model = SVC(gamma=0.001).fit(_digits.data[:1000], _digits.target[:1000])


def is_read_right(index: int) -> bool:
    return _model.predict(_digits.data[[index]])[0] == _digits.target[index]
