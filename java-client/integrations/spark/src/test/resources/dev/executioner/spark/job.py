import ctypes
import datetime as dt
import os
import pathlib
import time

import numpy as np
import pandas as pd
import pyarrow.compute as pc

FOLDER = pathlib.Path(os.environ["FOLDER"])
(FOLDER / f"setup-{os.getpid()}").touch()


def same(batch):
    return batch


def even_squares(frame):
    even = frame[frame.id % 2 == 0]
    return pd.DataFrame({"square": even.id**2, "id": even.id})


def count_in_arrow(table):
    return {"rows": [table.num_rows], "total": [pc.sum(table["id"]).as_py()]}


def label(ids, names):
    return names + "-" + (ids * 2).astype(str)


def embed(ids):
    return np.outer(ids, [1.0, 0.5])


def pid(ids):
    return np.full(len(ids), os.getpid())


def half(ids):
    return ids / 2


def too_few(ids):
    return ids[1:]


def noon(ids):
    return [dt.datetime(2024, 7, 1, 12)] * len(ids)


def doubled(values):
    return values * 2


def noon_in_tokyo(ids):
    return [pd.Timestamp("2024-07-01 12:00", tz="Asia/Tokyo")] * len(ids)


def three(ids):
    return [3] * len(ids)


def size_of_group(key, frame):
    return pd.DataFrame([(key[0], len(frame))])


def vector(number):
    return np.array([number, 0.5], np.float32)


def summary(key, frame):
    row = {"k": str(key[0]).replace("-", ""), "rows": len(frame), "x": frame.x.max(), "t": frame.t.max()}
    return pd.DataFrame([row | {"money": frame.money.dropna().sum()}])


def hours(times):
    return times.dt.hour


def hour(time):
    return time.hour


def describe(x, money, time, nested):
    return f"{x!r} {money!r} {time and time.hour} {nested['b']}"


def third(money):
    return money and money / 3


def divide(frame):
    return 1 / 0


def crash_once(frame):
    if 0 in frame.id.values and not (FOLDER / "crashed").exists():
        (FOLDER / "crashed").touch()
        ctypes.string_at(0)
    return frame


def hang(frame):
    try:
        (FOLDER / "hanging").touch()
        time.sleep(600)
    finally:
        (FOLDER / "stopped").touch()
