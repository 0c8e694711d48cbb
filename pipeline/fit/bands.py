"""Find the bands that say nothing of the classes, such as a dead or a noisy one.

A word is a pattern over all the bands at once, and a patch is divided by its contrast in all of them. So a band of
noise does not merely add useless columns: it drowns the others.
"""

from functools import cache

from ...data.arrays import every_band
from ...data.prepare import SHORTEST_SIDE
from ...data.support.threads import in_threads
from ...features.base import PresetContext, Shape
from ...features.color import ColorHistogram
from ...features.hog import HOG
from ...features.lbp import LBP
from ...features.stack import FeatureStack, some_bands
from .ridge import RidgeScore, RidgeScorer
from .settings import Settings
from .tuning import Sample, first_score

# A band must beat guessing by this many standard errors. The score is calibrated on the same rows, which makes that as
# rare by chance as a plain mean that is three standard errors out.
TELLING = 1.5
STRONG = 0.2  # of what the best band gains over guessing. In a small sample, noise may pass the first test but not this


def _for_one_band(shape: Shape) -> FeatureStack:
    """Cheap blocks for brightness, texture and layout."""
    return FeatureStack([ColorHistogram(), LBP(), *HOG.for_preset(PresetContext("fast", shape, (), 0))])


def telling_bands(settings: Settings, sample: Sample, threads: int) -> tuple[int, ...] | None:
    """The numbers of the bands to keep; None for all of them.

    A band goes if it tells nothing alone, and if all such bands together do not help the others either.
    """
    scorer = RidgeScorer(sample.labels, sample.units, sample.weights)
    height, width, n_bands = sample.batch.shape[1:]
    if not scorer.has_enough_rows or min(height, width) < SHORTEST_SIDE:
        return None

    def alone(number: int) -> RidgeScore:
        return first_score(_for_one_band((height, width, 1)), some_bands(sample.batch, (number,)), scorer, 1)

    @cache
    def together(numbers: tuple[int, ...]) -> RidgeScore:
        stack = settings.unfitted_stack((height, width, len(numbers)))
        return first_score(stack, some_bands(sample.batch, numbers), scorer, threads)

    everything = every_band(n_bands)
    guessing = scorer.guessing()
    scores = dict(zip(everything, in_threads(alone, list(everything), threads), strict=True))
    gains = {number: guessing.error - score.error for number, score in scores.items()}
    telling = tuple(number for number in everything if scorer.beats(scores[number], guessing, TELLING))
    strong = tuple(number for number in telling if gains[number] > STRONG * max(gains.values()))

    kept = everything
    for fewer, margin in (telling, 0), (strong, 1):  # a band that tells a little goes only if that plainly helps
        if fewer in ((), kept):
            continue
        pair = together(fewer), together(kept)
        if scorer.beats(*pair, by=margin) and not scorer.harms_a_class(*pair):
            kept = fewer
    return None if kept == everything else kept
