"""A forest that tells rows of zeros from rows of ones."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

labels = np.arange(400) % 2
rows = np.random.default_rng(0).normal(labels[:, None], 0.5, (400, 16))
model = RandomForestClassifier(100, random_state=0).fit(rows, labels)


def predict_one(row):
    return model.predict(row[None])[0]
