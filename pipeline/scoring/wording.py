"""Scores in plain words, for the terminal and the report."""

from typing import Any

Summary = dict[str, Any]
PRINTED_DIGITS = 6  # of a probability, or of a threshold on one
LEFT_OUT = {
    "n_seen_in_training": "also in the training set",
    "n_near_copies": "with a near-copy in the training set",
    "n_in_training_groups": "of groups that are also in the training set",
    "n_unreadable": "that could not be read",
}


def percent(share: float | None) -> str:
    """ "93.4%", or a dash if there is no such figure."""
    return "-" if share is None else f"{share:.1%}"


def counted(number: int, thing: str) -> str:
    """ "1 image" or "1,200 images"."""
    return f"{number:,} {thing}{'s' * (number != 1)}"


def headline(summary: Summary) -> list[str]:
    """The accuracy, and what to measure it against."""
    low, high = summary["accuracy_interval"]
    groups = f" in {counted(summary['n_groups'], 'group')}" if summary["n_groups"] else ""
    return [
        f"Accuracy {percent(summary['accuracy'])} on {counted(summary['n_images'], 'image')}{groups} "
        f"(95% interval {percent(low)} to {percent(high)}).",
        f"Balanced accuracy, the mean recall of the classes, is {percent(summary['balanced_accuracy'])}.",
        f"The majority baseline, always naming the most common class, is {percent(summary['majority_baseline'])}.",
    ]


def caveats(summary: Summary) -> list[str]:
    """What was left out, and what else a reader of the score should know."""
    lines = [f"Left out: {counted(summary[key], 'image')} {why}." for key, why in LEFT_OUT.items() if summary.get(key)]
    if summary.get("n_seen_and_scored"):
        lines.append(f"The score flatters: it includes {counted(summary['n_seen_and_scored'], 'image')} from training.")
    if summary.get("n_train_copies"):
        lines.append(
            f"Copies or near-copies of another training image: {counted(summary['n_train_copies'], 'image')}. "
            "Each stayed with its original in every split."
        )
    if len(summary.get("groups") or []) > 1:
        worst = min(summary["groups"], key=lambda row: (row["accuracy"], -row["n_images"]))
        of_how_many = counted(worst["n_images"], "image")
        lines.append(f"The weakest group is {worst['group']}: {percent(worst['accuracy'])} of {of_how_many}.")
    if summary.get("n_unfamiliar"):
        lines.append(f"Unfamiliar, that is, far from the training set: {counted(summary['n_unfamiliar'], 'image')}.")
    if point := summary.get("operating_point"):
        lines.append(
            f"To catch {percent(point['recall'])} of the {counted(point['n_positive'], 'image')} "
            f"of {point['positive']}, flag an image when that class's probability is at least the threshold "
            f"{point['threshold']:.{PRINTED_DIGITS}g}. That costs "
            f"{counted(point['false_alarms'], 'false alarm')} among the other {point['n_negative']:,} "
            f"({percent(point['false_alarm_rate'])})."
        )
    return lines


def weakest(classes: list[Summary], most: int) -> list[Summary]:
    """All the classes if they are few, and else the `most` with the lowest recall."""
    scored = (row for row in classes if row["recall"] is not None)
    return classes if len(classes) <= most else sorted(scored, key=lambda row: row["recall"])[:most]
