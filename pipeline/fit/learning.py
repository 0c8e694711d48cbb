"""Get the fitted stack for a training set: from the cache, or by tuning and learning on a sample."""

import math

import numpy as np

from ...data.split import numbered, spread_sample
from ...data.support.libraries import single_threaded_libraries
from ...data.support.progress import status
from ...features.cache.entries import Entry
from ...features.cache.keys import key
from ...features.stack import FeatureStack, some_bands
from ...features.state import arrays_of, restore_stack, settings_of
from ..engine.labelled import LabelledImages
from .bands import telling_bands
from .presets import Preset, default_grid, size_blocks
from .settings import Settings
from .tuning import Sample, tune

MOST_SAMPLE_BYTES = 2**27  # of pixels, so a large working size gets a smaller sample than its preset names...
FEWEST_SAMPLE_IMAGES = 32  # ...but never so small that nothing can be learned from it
# The one scale of each block comes from one image in this many, within bounds. Those images are encoded twice.
SCALE_FROM_ONE_IN = 8
SCALE_FROM = (32, 128)


def learn_stack(settings: Settings, data: LabelledImages) -> tuple[FeatureStack, list[str]]:
    """The fitted stack, and the topics that validation chose for it."""
    workspace = data.images.workspace
    preparation = data.images.preparation
    unfitted = settings.unfitted_stack(preparation.shape)
    sample = _draw_sample(data, settings.budgets, settings.seed)
    may_drop_bands = settings.may_drop_bands and bool(preparation.bands)

    def learn() -> tuple[FeatureStack, list[str]]:
        return _tune_and_learn(settings, sample, may_drop_bands, len(data), workspace.resources.threads)

    def learn_entry() -> Entry:
        stack, validated = learn()
        return Entry(arrays_of(stack, "stack"), notes=[settings_of(stack), validated])

    with status("Choosing settings and learning words"):
        if not _is_repeatable(unfitted):
            return learn()
        digest = key("stack", settings_of(unfitted), settings.budgets, may_drop_bands, len(data), *sample)
        entry = workspace.cache.fetch(digest, learn_entry)
    stack_settings, validated = entry.notes
    return restore_stack(stack_settings, entry.arrays, "stack"), validated


def _is_repeatable(stack: FeatureStack) -> bool:
    """Whether the stack's settings and the sample decide the result. A user's own code may depend on anything."""
    is_seeded = all(getattr(block, "random_state", 0) is not None for block in stack.extractors)
    return is_seeded and not stack.custom_parts


def _draw_sample(data: LabelledImages, preset: Preset, seed: int) -> Sample:
    """Images from all the classes alike, in a random order."""
    rng = np.random.default_rng(seed)
    fitting_in_memory = MOST_SAMPLE_BYTES // math.prod(data.images.preparation.shape)
    count = min(preset.sample, max(FEWEST_SAMPLE_IMAGES, fitting_in_memory))
    chosen = rng.permutation(spread_sample(data.labels, count, rng))
    return Sample(
        batch=data.images.take(chosen),
        labels=numbered(data.labels)[chosen],
        units=data.units[chosen],
        weights=np.ones(len(chosen)) if data.weights is None else data.weights[chosen],
    )


def _tune_and_learn(
    settings: Settings, sample: Sample, may_drop_bands: bool, n_images: int, threads: int
) -> tuple[FeatureStack, list[str]]:
    with single_threaded_libraries():  # so that no choice depends on the number of threads
        given = getattr(settings.features, "bands", None)
        bands = telling_bands(settings, sample, threads) if may_drop_bands else given
        seen = sample._replace(batch=some_bands(sample.batch, bands))
        shape = seen.batch.shape[1:]
        unfitted = settings.unfitted_stack(shape).set_params(bands=None)
        stack, validated = tune(unfitted, seen, default_grid(n_images), settings.budgets.most_views, threads)
    stack = size_blocks(stack, settings.budgets, shape, n_images).set_params(bands=bands)
    stack.n_jobs = threads
    stack.learn(sample.batch, for_scale=int(np.clip(n_images // SCALE_FROM_ONE_IN, *SCALE_FROM)))
    stack.n_jobs = 1  # from here on, the engine has the threads
    return stack, validated + ["bands"] * (bands != given)
