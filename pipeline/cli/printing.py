"""Results on standard output, as text or JSON."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...data.support.errors import listing
from ...data.support.progress import printable
from ...data.support.sizes import format_size
from ..scoring.wording import Summary, caveats, counted, headline, percent, weakest

# So that the output fits a screen or two. --json has everything.
MOST_CLASSES = 30
MOST_FINDINGS = 20
UNWRAPPED = 10**6  # a width at which no table is folded or cut


def show(result: Any, as_json: bool, describe: Callable[[Any], Iterable[str]]) -> None:
    """Print a result."""
    print(json.dumps(result, indent=2) if as_json else "\n".join(map(printable, describe(result))))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> list[str]:
    """Aligned lines. The first columns are text, and the rest are numbers."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False)
    for number, title in enumerate(header):
        grid.add_column(Text(printable(title)), justify="left" if number < text_columns else "right")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))  # as Text, so that no label is taken for markup
    console = Console(width=UNWRAPPED, height=1, color_system=None)
    return [line.rstrip() for line in "".join(part.text for part in console.render(grid)).splitlines()]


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
    return [
        *lines,
        *caveats(result),
        "The model has seen every image, or a copy of it" + ("." if folds else ", so there is no score."),
    ]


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
        *table(["features", "classifier", "accuracy", "dimensions", "seconds"], rows, text_columns=2),
    ]


def _class_counts(result: Summary) -> list[str]:
    by_split = result["counts"]
    totals: Counter[str] = sum(map(Counter, by_split.values()), Counter())
    smallest = sorted(sorted(totals), key=totals.__getitem__)[:MOST_CLASSES]
    rows = [(label, *(f"{counts.get(label, 0):,}" for counts in by_split.values())) for label in sorted(smallest)]
    classes = "1 class" if len(totals) == 1 else f"{len(totals):,} classes"
    groups = f", and {counted(result['n_groups'], 'group')}" if result["n_groups"] else ""
    lines = [f"{counted(result['n_images'], 'image')} in {classes}{groups}.", "", *table(["class", *by_split], rows)]
    if len(smallest) < len(totals):
        lines.append(f"These are the {len(smallest)} smallest classes. --json has them all.")
    return lines


def findings(result: Summary) -> list[str]:
    """What `check` prints."""
    lines = [
        *_class_counts(result),
        "",
        "Sizes: " + listing(f"{size} ({n:,})" for size, n in result["sizes"].items()),
        "Depths: " + listing(f"{depth} ({n:,})" for depth, n in result["depths"].items()),
        f"Grey: {result['n_grey']:,}",
    ]
    if result["bands"]:
        lines.append("Bands: " + listing(f"{count} ({n:,})" for count, n in result["bands"].items()))
    problems = {
        "Unreadable files": [f"{bad['path']}: {bad['error']}" for bad in result["unreadable"]],
        "Pictures with duplicates": list(map(listing, result["duplicates"])),
        "Pictures with near-copies": list(map(listing, result["near_copies"])),
        "Pictures under two labels": list(map(listing, result["label_conflicts"])),
        "Pictures in both train and test": list(map(listing, result["in_train_and_test"])),
        "Files that are used in part": [f"{one['path']}: {one['note']}" for one in result["partly_used"]],
    }
    for title, found in problems.items():
        lines.append(f"{title}: {len(found):,}")
        lines += [f"  {line}" for line in found[:MOST_FINDINGS]]
        if len(found) > MOST_FINDINGS:
            lines.append("  --json has the rest.")
    return lines


def evidence(explanation: Any) -> list[str]:
    """What `explain` prints."""
    rows = [(name, f"{values.sum():+.3f}") for name, values in explanation.blocks.items()]
    rows.append(("bias", f"{explanation.constant:+.3f}"))
    lead = f"{explanation.label}: confidence {explanation.confidence:.3f}, score {explanation.score:.3f}"
    return [lead, *table(["from", "score"], rows)]


def cache(result: Summary) -> list[str]:
    """What `cache info` prints."""
    held = f"{result['entries']:,} entries, {format_size(result['bytes'])} of {format_size(result['limit_bytes'])}"
    return [result["folder"], held]
