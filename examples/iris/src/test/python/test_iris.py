from iris import Flower, predict


def test_long_petals_are_virginica():
    assert predict(Flower(7.2, 3.2, 6.0, 2.2)).species == "virginica"
