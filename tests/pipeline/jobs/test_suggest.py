"""What to label next."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import cli, quick, shapes, write_folder
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from visword import DataError, suggest
from visword.data import load
from visword.pipeline.model import queries

IMAGES, LABELS = shapes(20)


def records_of(rng, count):
    records = np.zeros(count, [("position", int), ("picture", int), ("doubt", float), ("sketch", float, 20)])
    records["position"] = records["picture"] = np.arange(count)
    records["doubt"] = rng.random(count)
    records["sketch"] = rng.normal(size=(count, 20))
    return records


@given(seed=st.integers(0, 99), count=st.integers(1, 8))
def test_the_choice_is_the_plain_greedy_one(seed, count):
    rng = np.random.default_rng(seed)
    records, references = records_of(rng, 5 * count), rng.normal(size=(6, 20))
    distances = cdist(records["sketch"], np.vstack([records["sketch"], references]))
    taken = list(range(len(records), len(records) + 6))
    for _ in range(count):
        costs = [records["doubt"] ** 2 @ distances[:, [*taken, row]].min(axis=1) for row in range(len(records))]
        taken.append(int(np.argmin(costs)))
    assert queries.choose(records, references, count)["position"].tolist() == taken[6:]


def test_the_least_sure_are_found_in_any_chunks():
    records = records_of(np.random.default_rng(0), 9000)
    found = queries.least_sure(iter(np.array_split(np.concatenate([records, records[:99]]), 31)), 30)
    assert found["position"].tolist() == np.argsort(-records["doubt"])[:2000].tolist()


def test_doubtful_images_come_first_but_not_their_copies():
    model = quick().fit(IMAGES, LABELS)
    new, _ = shapes(30, seed=1)
    blends = np.array([first // 2 + second // 2 for first, second in zip(new[:30], new[60:], strict=True)])
    least_sure = blends[model.predict_proba(blends).max(axis=1).argmin()]
    frames = np.repeat(least_sure[None], 200, axis=0)
    frames[:, 0, 0, 0] = np.arange(200)
    pool = np.concatenate([IMAGES, new, blends, frames])
    positions = np.array([one["position"] for one in suggest(model, pool, n=5)])
    assert len(set(positions)) == 5 and positions.min() >= 60
    assert np.sum(positions >= 150) >= 3 and np.sum(positions >= 180) <= 1
    assert len(suggest(model, pool[:63], n=5)) == 3
    with pytest.raises(DataError, match="nothing to suggest"):
        suggest(model, IMAGES)


def test_the_command_writes_a_table_to_fill_in(tmp_path, model_file):
    paths = write_folder(tmp_path / "new", *shapes(4, seed=5))
    (tmp_path / "new/bad.png").write_text("x")
    result = cli("suggest", model_file, tmp_path / "new", "-n", 4)
    rows = pd.read_csv(io.StringIO(result.stdout), dtype=str)
    assert len(rows) == 4 and set(rows.path) < set(map(str, paths)) and "Skipped" in result.stderr
    assert rows.label.isna().all() and all(guess in path for guess, path in zip(rows.guess, rows.path, strict=True))
    rows.loc[:1, "label"] = "mine"
    rows.to_csv(table := tmp_path / "next.csv", index=False)
    assert load(table).labels.tolist() == ["mine"] * 2
    assert "existing label table" in cli("suggest", model_file, tmp_path / "new", "-o", table, status=1).stderr
