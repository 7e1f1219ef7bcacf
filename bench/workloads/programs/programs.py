"""Programs as users write them, from an image to labels or a table. They know nothing of fastconv.

This module is imported only once the switch is on, as it would be under the runner.
"""

import numpy as np
from astropy.convolution import Gaussian2DKernel, convolve, interpolate_replace_nans
from astropy.stats import sigma_clipped_stats
from scipy import ndimage, signal
from skimage import feature, filters, measure, morphology, segmentation
from skimage.morphology import ball, disk

from bench.harness.jobs import Array


def nuclei(image: Array) -> list[Array]:
    """Segments touching nuclei in a fluorescence image, and measures them."""
    clean = filters.median(image, disk(2))
    flat = morphology.white_tophat(clean, disk(15))
    smooth = filters.gaussian(flat, sigma=2)
    mask = morphology.opening(smooth > filters.threshold_otsu(smooth), disk(2))
    mask = ndimage.binary_fill_holes(mask)
    distance = ndimage.distance_transform_edt(mask)
    centres = feature.peak_local_max(distance, min_distance=7, threshold_abs=3)
    markers = np.zeros(mask.shape, int)
    markers[tuple(centres.T)] = np.arange(1, len(centres) + 1)
    labels = segmentation.watershed(-distance, markers, mask=mask)
    table = measure.regionprops_table(labels, image, ("area", "intensity_mean"))
    return [labels, *table.values()]


def stack(volume: Array) -> list[Array]:
    """Counts the cells in a confocal stack."""
    clean = ndimage.median_filter(volume, size=3)
    smooth = ndimage.gaussian_filter(clean.astype(np.float32), sigma=(1, 1.5, 1.5))
    flat = smooth - ndimage.grey_opening(smooth, size=(15, 25, 25))
    mask = ndimage.binary_closing(flat > filters.threshold_otsu(flat), ball(2))
    labels, _ = ndimage.label(ndimage.binary_opening(mask, iterations=2))
    return [labels, np.bincount(labels.ravel())]


def document(page: Array) -> list[Array]:
    """Evens out the lighting of a scanned page, and finds its lines of text."""
    clean = ndimage.median_filter(page, size=3)
    paper = ndimage.gaussian_filter(ndimage.grey_closing(clean, size=31).astype(np.float32), 5)
    even = clean / np.maximum(paper, 1)
    ink = ndimage.binary_opening(even < filters.threshold_otsu(even), np.ones((2, 2)))
    labels, _ = ndimage.label(ndimage.binary_closing(ink, np.ones((3, 35))))
    boxes = [[r.start, r.stop, c.start, c.stop] for r, c in ndimage.find_objects(labels)]
    return [ink, np.array(boxes)]


def astronomy(frame: Array) -> list[Array]:
    """Mends bad pixels, removes the sky and lists the stars."""
    mended = interpolate_replace_nans(frame, Gaussian2DKernel(1.5))
    sky = ndimage.median_filter(mended, size=15)
    detection = convolve(mended - sky, Gaussian2DKernel(1.5))
    _, level, noise = sigma_clipped_stats(detection[::4, ::4])
    peaks = (detection == ndimage.maximum_filter(detection, size=7)) & (
        detection > level + 5 * noise
    )
    sources, _ = ndimage.label(detection > level + 3 * noise)
    return [np.argwhere(peaks), np.bincount(sources.ravel())]


def terrain(heights: Array) -> list[Array]:
    """Strips buildings from an elevation model, and classes its landforms."""
    ground = ndimage.grey_opening(ndimage.median_filter(heights, size=5), footprint=disk(7))
    ground = ndimage.gaussian_filter(ground, 2)
    slope = np.hypot(ndimage.sobel(ground, 0), ndimage.sobel(ground, 1)) / 8
    position = ground - ndimage.uniform_filter(ground, 51)
    relief = ndimage.maximum_filter(ground, 21) - ndimage.minimum_filter(ground, 21)
    kinds = [position > 2, position < -2, slope > 0.5, relief > 5]
    classes = np.select(kinds, [1, 2, 3, 4]).astype(np.uint8)
    return [classes, np.bincount(classes.ravel()), heights - ground > 4]


def eeg(channels: Array) -> list[Array]:
    """Takes a recording from 1 kHz to 250 Hz, removes its drift and finds bursts of alpha waves."""
    slow = signal.resample_poly(channels, 1, 4, axis=1)
    level = slow - np.array([signal.medfilt(channel, 251) for channel in slow])
    band = signal.firwin(201, [8, 13], pass_zero=False, fs=250)
    alpha = signal.oaconvolve(level, band[None], "same", axes=1)
    power = ndimage.uniform_filter1d(alpha**2, 125, axis=1)
    bursts = ndimage.binary_opening(power > 4 * power.mean(), np.ones((1, 50)))
    return [np.argwhere(np.diff(bursts, axis=1))]


def despeckling(radar: Array) -> list[Array]:
    """Runs Lee's filter and a median over a radar image, and maps its water."""
    mean = ndimage.uniform_filter(radar, 7)
    variance = ndimage.uniform_filter(radar**2, 7) - mean**2
    lee = mean + variance / (variance + radar.var()) * (radar - mean)
    decibels = 10 * np.log10(ndimage.median_filter(lee, size=5))
    water = ndimage.binary_opening(decibels < filters.threshold_otsu(decibels), disk(3))
    lakes, _ = ndimage.label(ndimage.binary_closing(water, disk(3)))
    return [lakes, np.bincount(lakes.ravel())]


def vessels(fundus: Array) -> list[Array]:
    """Traces the vessels in a photograph of a retina."""
    green = filters.median(fundus[..., 1])
    dark = filters.gaussian(morphology.black_tophat(green, disk(8)), sigma=1.5)
    mask = filters.apply_hysteresis_threshold(dark, *np.percentile(dark, [85, 95]))
    skeleton = morphology.skeletonize(morphology.closing(mask, disk(2)))
    neighbours = ndimage.convolve(skeleton.astype(np.uint8), np.ones((3, 3), np.uint8))
    return [skeleton, np.argwhere(skeleton & (neighbours > 3))]


def granulometry(section: Array) -> list[Array]:
    """Measures the sizes of grains, by what openings of growing radius remove."""
    smooth = ndimage.gaussian_filter(section, 1)
    grains = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    areas = [ndimage.binary_opening(grains, disk(radius)).sum() for radius in range(1, 12, 2)]
    labels, _ = ndimage.label(ndimage.binary_erosion(grains, iterations=3))
    return [np.array(areas), np.bincount(labels.ravel())]
