"""No picture or group is on both sides of a split."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from visword.data.split import fold_numbers, held_out, units

ITEMS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12), st.integers(0, 40)), min_size=2, max_size=60)


@given(items=ITEMS, seed=st.integers(0, 9))
def test_groups_and_twins_stay_together_and_every_class_trains(items, seed):
    labels, groups, pictures = np.array(items).T
    names = units(pictures.astype(np.uint64), groups)
    held, folds = held_out(labels, names, 0.3, seed), fold_numbers(labels, names, 3, np.random.default_rng(seed))
    for side in held, folds:
        for together in groups, pictures:
            assert all(len(set(side[together == one])) == 1 for one in together)
    assert set(labels[~held]) == set(labels)


@given(old=st.integers(150, 300), new=st.integers(1, 300), seed=st.integers(0, 9))
def test_the_split_stays_put_when_images_are_added(old, new, seed):
    names, labels = np.random.default_rng(0).integers(2**63, size=old + new).astype(np.uint64), np.arange(old + new) % 3
    before = held_out(labels[:old], names[:old], 0.2, seed)
    np.testing.assert_array_equal(held_out(labels[::-1], names[::-1], 0.2, seed)[::-1][:old], before)
    assert 0.1 < before.mean() < 0.3


@given(seed=st.integers(0, 99))
def test_a_class_of_two_gets_both_sides_and_one_of_one_trains(seed):
    held = held_out(np.array([0, 0, 1]), np.arange(3, dtype=np.uint64), 0.2, seed)
    assert held[:2].sum() == 1 and not held[2]
