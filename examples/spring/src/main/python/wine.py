"""Tells which of three growers made a wine, from the UCI wine data that scikit-learn carries."""

from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

_wines = load_wine()
_columns = [_wines.feature_names.index(each) for each in ("alcohol", "flavanoids", "proline")]
_model = RandomForestClassifier(30, random_state=0).fit(_wines.data[:, _columns], _wines.target)


def grower(alcohol: float, flavanoids: float, proline: float) -> int:
    """0, 1 or 2."""
    return _model.predict([[alcohol, flavanoids, proline]])[0]
