"""Decide which images are held out, so that no picture or group is on both sides."""

import numpy as np
import xxhash


def units(pictures: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each image, a 64-bit name of the set that must stay together: its group, or else its picture.

    Groups that share a picture are merged. A name depends on the members of its set alone.
    """
    if groups is None:
        return pictures
    from scipy.sparse import coo_array, csgraph

    names, group = np.unique(np.asarray(groups).astype(str), return_inverse=True)
    _, first, picture = np.unique(pictures, return_index=True, return_inverse=True)
    links = coo_array((np.ones(len(group), bool), (group, group[first][picture])), shape=(len(names), len(names)))
    component = csgraph.connected_components(links, directed=False)[1]
    hashes = np.array([xxhash.xxh3_64_intdigest(name.encode(errors="replace")) for name in names], np.uint64)
    least = np.full(len(names), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, component, hashes)
    return least[component[group]]


def lots(names: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each 64-bit name, which depends on the name and the seed alone."""
    return np.array([xxhash.xxh3_64_intdigest(int(name).to_bytes(8, "little"), seed) for name in names]) / 2.0**64


def held_out(labels: np.ndarray, names: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each image is held out. Each unit draws its own lot, so adding images moves none of the others.

    Only a class left with an empty side is adjusted, by moving the unit whose lot was nearest the line, and only if
    that leaves every class something to train on.
    """
    labels, lot = np.unique(labels, return_inverse=True)[1], lots(names, seed)
    held = lot < share
    for label in np.setdiff1d(labels, labels[~held]):
        own = np.flatnonzero(labels == label)
        if held[own].all():
            held[names == names[own[lot[own].argmax()]]] = False
    for label in np.setdiff1d(labels, labels[held]) if share else ():
        own = np.flatnonzero(labels == label)
        for name in dict.fromkeys(names[own[np.argsort(lot[own])]]) if not held[own].any() else ():
            moved = held | (names == name)
            if np.bincount(labels[~moved], minlength=labels.max() + 1).all():
                held = moved
                break
    return held


def fold_numbers(labels: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """Deal whole groups to `count` folds in turn, class by class, so that every fold has its share of each class.

    A group counts as its rarest class. A group that holds all of a class is in no fold, -1, and is always trained on.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    group = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest = np.full(group.max() + 1, len(rarity))
    np.minimum.at(rarest, group, rarity[labels])
    folds = np.empty(len(rarest), np.intp)
    folds[np.lexsort((rng.random(len(rarest)), rarest))] = np.arange(len(rarest)) % count
    label_of, group_of = np.divmod(np.unique(labels * len(rarest) + group), len(rarest))
    folds[group_of[np.bincount(label_of)[label_of] == 1]] = -1
    return folds[group]


def spread_sample(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` indices in rising order, drawn as evenly from the classes as their sizes allow."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.lexsort((rng.random(len(labels)), turn))[:count]])
