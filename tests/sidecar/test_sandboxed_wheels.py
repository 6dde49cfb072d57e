"""Ordinary wheels work in the sandbox, forked with them loaded or importing them inside."""

import pytest

from tests.support.protocol import Client, script, values_of
from tests.support.server import serve

WORK = {
    "numpy": "import numpy as np\ny = round(np.linalg.det(np.eye(300) @ np.diag([7.0] + [1.0] * 299)))",
    "pandas": """import pandas as pd
pd.DataFrame({"k": ["a", "b", "a"], "v": [3, 1, 4], "t": pd.Timestamp(0, tz="Asia/Tokyo")}).to_csv("frame.csv")
y = int(pd.read_csv("frame.csv").groupby("k").v.sum()["a"])""",
    "sklearn.ensemble": """from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
images, labels = load_digits(return_X_y=True)
y = int(RandomForestClassifier(10, n_jobs=2, random_state=0).fit(images, labels).predict(images[7:8])[0])""",
    "onnxruntime": """import numpy as np, onnxruntime
from onnxruntime.datasets import get_example
model = onnxruntime.InferenceSession(get_example("mul_1.onnx"), providers=["CPUExecutionProvider"])
y = int(model.run(None, {"X": np.full((3, 2), 7, np.float32)})[0][0, 0])""",
}


@pytest.mark.parametrize("is_preloaded", [False, True])
@pytest.mark.parametrize("module", WORK)
def test_a_wheel_works_and_warns_of_nothing(module, is_preloaded):
    with serve("--sandbox", *["--preload", module] * is_preloaded) as server, Client(server) as client:
        response = client.run(script(WORK[module], "y"))
    assert (values_of(response), response.stderr) == ({"y": 7}, "")
