"""From the directions of unlabelled LEDs to neighbours."""

from __future__ import annotations

import numpy as np

from sim_node.engine.kernels.sensors.vision import LED_SPACING

# Radians within which two LEDs are above one another, and metres within which two places are one.
SAME_BEARING, SAME_PLACE = 1e-5, 2e-3


def parse_leds(directions: np.ndarray, depth: float) -> np.ndarray:
    """(k, 4) x, y, z and relative heading, nearest first, from one fish's (m, 3) raw reading and its own depth.

    Two LEDs above one another give the distance, and the third the heading. Reflections lie above their LEDs, on
    the same bearing; they also settle which way a fish at one's own depth faces.
    """
    directions = np.asarray(directions, np.float64)
    directions = directions[np.hypot(directions[:, 0], directions[:, 1]) > 1e-9]
    level = np.hypot(directions[:, 0], directions[:, 1])
    outward, slope = (directions[:, 0] + 1j * directions[:, 1]) / level, directions[:, 2] / level
    together = np.abs(outward[:, None] - outward) < SAME_BEARING
    # The lower LED is always deep enough to be mirrored, so with reflections a mere pair is a third LED and its image.
    stacked = together.sum(axis=1) >= min(max(together.sum(axis=1).max(initial=0), 2), 3)
    found = []
    for ray in np.flatnonzero(stacked & (together.argmax(axis=1) == np.arange(len(slope)) if len(slope) else stacked)):
        lower, upper = np.sort(slope[together[ray]])[:2]
        distance = LED_SPACING / max(upper - lower, 1e-9)
        place, z = distance * outward[ray], distance * upper
        if (nose := _nose(place, z, depth, outward, slope)) is not None:
            found.append((place.real, place.imag, z, np.angle(nose - place)))
    return np.array(sorted(found, key=lambda row: np.linalg.norm(row[:3]))).reshape(-1, 4)


def _nose(place: complex, z: float, depth: float, outward: np.ndarray, slope: np.ndarray) -> complex | None:
    """Where some ray meets the level circle on which the third LED must lie."""
    on_ray = place * outward.conjugate()
    half_chord = np.sqrt(np.maximum(LED_SPACING**2 - on_ray.imag**2, 0))
    best, least = None, np.inf
    for distance in (on_ray.real - half_chord, on_ray.real + half_chord):
        # A ray through the first LED itself would need the fish to face exactly toward or away from us.
        misfit = np.abs(distance * slope - z) + np.maximum(np.abs(on_ray.imag) - LED_SPACING, 0)
        for ray in np.flatnonzero((misfit < SAME_PLACE) & (distance > 0)):
            above = np.abs(outward - outward[ray]) < SAME_BEARING
            unreflected = np.abs(distance[ray] * slope[above] - (2 * depth - z)).min() > SAME_PLACE / 10
            doubt = misfit[ray] + 1e-5 * unreflected + 1e-4 * (abs(on_ray[ray].imag) < SAME_BEARING * abs(place))
            if doubt < least:
                best, least = distance[ray] * outward[ray], doubt
    return best
