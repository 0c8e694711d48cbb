"""Results on standard output, as text or JSON."""

import json
from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len

from ...data.errors import listing
from ...data.sizes import format_size
from ..wording import Summary, caveats, counted, headline, percent, weakest
from .terminal import printable

MOST_CLASSES, MOST_FINDINGS = 30, 20


def show(result: Summary, as_json: bool, describe: Callable[[Summary], Iterable[str]]) -> None:
    """Print a result."""
    print(json.dumps(result, indent=2) if as_json else "\n".join(map(printable, describe(result))))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> list[str]:
    """Aligned lines. The first `left` columns are text, and the rest are numbers."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (
        [(cell, " " * (width - cell_len(cell))) for cell, width in zip(row, widths, strict=True)] for row in cells
    )
    return [
        "  ".join(cell + gap if i < left else gap + cell for i, (cell, gap) in enumerate(row)).rstrip()
        for row in padded
    ]


def scores(summary: Summary) -> list[str]:
    """What `evaluate` prints."""
    classes = weakest(summary["classes"], MOST_CLASSES)
    rows = [
        (row["label"], f"{row['n_images']:,}", percent(row["recall"]), percent(row["precision"])) for row in classes
    ]
    lines = [*headline(summary), *caveats(summary), "", *table(["class", "images", "recall", "precision"], rows)]
    if len(classes) < len(summary["classes"]):
        lines.append(
            f"These are the {len(classes)} weakest of {len(summary['classes']):,} classes. --json has them all."
        )
    return lines


def _trained_on(result: Summary) -> str:
    groups = f" in {counted(result['n_train_groups'], 'group')}" if result["n_train_groups"] else ""
    return f"Trained on {counted(result['n_train'], 'image')}{groups}"


def training(result: Summary) -> list[str]:
    """What `train` prints."""
    lines = [f"{_trained_on(result)}.", *(f"  {topic:<11}{words}" for topic, words in result["choices"].items()), ""]
    if folds := result.get("cross_validation"):
        each = ", ".join(map(percent, folds["fold_accuracies"]))
        lines += [f"Cross-validation in {len(folds['fold_accuracies'])} folds: {each}.", *scores(folds), ""]
    if result["scored_on"]:
        return [*lines, f"Scored on the {result['scored_on']} images, which the model has not seen.", *scores(result)]
    return [*lines, *caveats(result), "The model has seen every image" + ("." if folds else ", so there is no score.")]


def comparison(result: Summary) -> list[str]:
    """What `benchmark` prints."""
    rows = [
        (
            row["features"],
            row["classifier"],
            percent(row["accuracy"]),
            f"{row['n_features']:,}",
            f"{row['seconds']:.1f}",
        )
        for row in result["rows"]
    ]
    lead = f"{_trained_on(result)}, and scored on {result['n_images']:,} {result['scored_on']} images."
    return [
        lead,
        *caveats(result),
        "",
        *table(["features", "classifier", "accuracy", "dimensions", "seconds"], rows, 2),
    ]


def findings(result: Summary) -> list[str]:
    """What `check` prints."""
    counts = result["counts"]
    classes = sorted({label for split in counts.values() for label in split})
    shown = sorted(sorted(classes, key=lambda label: sum(n.get(label, 0) for n in counts.values()))[:MOST_CLASSES])
    groups = f", and {counted(result['n_groups'], 'group')}" if result["n_groups"] else ""
    lines = [
        f"{counted(result['n_images'], 'image')} in {len(classes):,} class{'es' * (len(classes) != 1)}{groups}.",
        "",
    ]
    lines += table(["class", *counts], [(label, *(f"{n.get(label, 0):,}" for n in counts.values())) for label in shown])
    lines += [f"These are the {len(shown)} smallest classes. --json has them all."] * (len(shown) < len(classes))
    lines += ["", "Sizes: " + listing(f"{size} ({n:,})" for size, n in result["sizes"].items())]
    lines += ["Depths: " + listing(f"{depth} ({n:,})" for depth, n in result["depths"].items())]
    lines += [f"Grey: {result['n_grey']:,}"]
    for title, found in {
        "Unreadable files": [f"{bad['path']}: {bad['error']}" for bad in result["unreadable"]],
        "Pictures with duplicates": list(map(listing, result["duplicates"])),
        "Pictures under two labels": list(map(listing, result["label_conflicts"])),
        "Pictures in both train and test": list(map(listing, result["in_train_and_test"])),
    }.items():
        lines += [f"{title}: {len(found):,}", *(f"  {line}" for line in found[:MOST_FINDINGS])]
        lines += ["  --json has the rest."] * (len(found) > MOST_FINDINGS)
    return lines


def cache(result: Summary) -> list[str]:
    """What `cache info` prints."""
    held = f"{result['entries']:,} entries, {format_size(result['bytes'])} of {format_size(result['limit_bytes'])}"
    return [result["folder"], held]
