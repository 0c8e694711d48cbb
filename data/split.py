"""Decide which images are held out, so that no picture or group is on both sides.

A unit is a set of images that must stay together: a picture and its copies, or a group such as one patient's scans.
"""

import numpy as np
import xxhash

from .labels import as_text


def numbered(values: np.ndarray) -> np.ndarray:
    """Each value's position among the sorted distinct ones: labels as 0, 1, 2..."""
    return np.unique(values, return_inverse=True)[1]


def components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` things, a number that it shares with all that these pairs lead to from it."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def merged(names: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Join the images that share a 64-bit name or a tie. Each gets the least name among those that it is joined to."""
    distinct, name = np.unique(names, return_inverse=True)
    _, first_with_tie, tie = np.unique(ties, return_index=True, return_inverse=True)
    component = components(name, name[first_with_tie][tie], len(distinct))
    _, least = np.unique(component, return_index=True)
    return distinct[least][component][name]


def group_digests(groups: np.ndarray) -> np.ndarray:
    """A 64-bit digest of the name of each image's group."""
    names, group = np.unique(as_text(groups), return_inverse=True)
    return np.array([xxhash.xxh3_64_intdigest(name.encode(errors="replace")) for name in names], np.uint64)[group]


def units(families: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each image, a 64-bit name of its unit: its group, or else its family of copies.

    Groups that share a family are merged. A name depends on the members of its unit alone.
    """
    return families if groups is None else merged(group_digests(groups), families)


def lots(names: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each 64-bit name, which depends on the name and the seed alone."""
    return np.array([xxhash.xxh3_64_intdigest(int(name).to_bytes(8, "little"), seed) for name in names]) / 2.0**64


def held_out(labels: np.ndarray, names: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each image is held out. Each unit draws its own lot, so adding images moves none of the others.

    Only a class left with an empty side is adjusted, by moving the unit whose lot was nearest the line, and only if
    that leaves every class something to train on.
    """
    labels = numbered(labels)
    lot = lots(names, seed)
    held = lot < share
    if share == 0:
        return held

    for label in np.setdiff1d(labels, labels[~held]):  # the classes with nothing to train on
        own = np.flatnonzero(labels == label)
        if held[own].all():  # unless the unit of an earlier class has mended this one too
            nearest = own[lot[own].argmax()]
            held[names == names[nearest]] = False

    for label in np.setdiff1d(labels, labels[held]):  # the classes with nothing to score
        own = np.flatnonzero(labels == label)
        if held[own].any():
            continue
        nearest_first = own[np.argsort(lot[own])]
        for name in dict.fromkeys(names[nearest_first]):
            moved = held | (names == name)
            if np.bincount(labels[~moved], minlength=labels.max() + 1).all():
                held = moved
                break
    return held


def fold_numbers(labels: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """Deal whole groups to `count` folds in turn, class by class, so that every fold has its share of each class.

    A group counts as its rarest class. A group that holds all of a class is in no fold, -1, and is always trained on.
    """
    labels = numbered(labels)
    group = np.arange(len(labels)) if groups is None else numbered(groups)
    n_groups = group.max() + 1

    rank_by_size = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest_class = np.full(n_groups, len(rank_by_size))
    np.minimum.at(rarest_class, group, rank_by_size[labels])
    dealing_order = np.lexsort((rng.random(n_groups), rarest_class))
    folds = np.empty(n_groups, np.intp)
    folds[dealing_order] = np.arange(n_groups) % count

    pair_labels, pair_groups = np.divmod(np.unique(labels * n_groups + group), n_groups)
    only_group_of_its_class = np.bincount(pair_labels)[pair_labels] == 1
    folds[pair_groups[only_group_of_its_class]] = -1
    return folds[group]


def spread_sample(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` indices in rising order, drawn as evenly from the classes as their sizes allow."""
    labels = numbered(labels)
    shuffled = rng.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place_in_class = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    in_turns = np.lexsort((rng.random(len(labels)), place_in_class))  # every class's first, then every second...
    return np.sort(by_class[in_turns[:count]])
