"""Read a bundled table. Their credits are in data/README.md."""

from importlib.resources import files
from typing import Any

import pandas as pd


def read_bundled(name: str, suffix: str = "csv", **options: Any) -> pd.DataFrame:
    with (files(__package__) / "data" / f"{name}.{suffix}").open("rb") as file:
        return pd.read_csv(file, **options)
