"""Colours, and the lights under which they come out as given."""

from __future__ import annotations

import math

import numpy as np
import viser
from numpy.typing import ArrayLike

Color = tuple[int, int, int]
FLOOR, UNMAPPED, GRID, WALL = (246, 248, 251), (216, 222, 231), (218, 224, 233), (84, 99, 122)
TANK_FLOOR, WATER, GLASS_EDGE = (219, 238, 250), (125, 200, 245), (56, 150, 205)
ZONE, RAY, HIT, CHOSEN = (22, 163, 74), (250, 200, 110), (234, 88, 12), (219, 39, 119)
DARK, LIGHT, SKIN, SHADOW = (30, 41, 59), (240, 240, 240), (92, 64, 51), (176, 204, 224)
ACCENT = (37, 99, 235)
PALEST = 185  # the most that a thing on the floor has of its weakest channel

# What a level white surface gives off under our lights, in the renderer's linear units.
BRIGHTNESS = 1.6
SUN = np.array([-0.35, -0.55, 1.0])
SUN_SHARE = 0.45
# The page tone-maps with the published fit of the ACES curve, between these changes of primaries.
_TO_ACES = np.array([[0.59719, 0.35458, 0.04823], [0.07600, 0.90834, 0.01566], [0.02840, 0.13383, 0.83777]])
_FROM_ACES = np.array([[1.60475, -0.53108, -0.07367], [-0.10208, 1.10813, -0.00605], [-0.00327, -0.07276, 1.07602]])
_UNDO_OUTPUT, _UNDO_INPUT = np.linalg.inv(_FROM_ACES).T, 0.6 * np.linalg.inv(_TO_ACES).T


def paled(color: Color) -> Color:
    """Paint on the floor, against which a body of the same colour still shows."""
    red, green, blue = (round(0.6 * own + 0.4 * floor) for own, floor in zip(color, FLOOR))
    return red, green, blue


def against_floor(colors: ArrayLike) -> np.ndarray:
    """(..., 3) the same hues, dimmed where they are so pale that the floor would swallow them."""
    rgb = np.asarray(colors, float)
    return np.rint(rgb * PALEST / np.maximum(rgb.min(axis=-1, keepdims=True), PALEST)).astype(np.uint8)


def add_lights(scene: viser.SceneApi) -> None:
    """Without shadow maps, which blur at the scale of a map and crawl on a computer without a GPU."""
    scene.configure_default_lights(False, cast_shadow=False)
    scene.configure_environment_map(None)
    scene.add_light_ambient("/sky", intensity=math.pi * BRIGHTNESS * (1 - SUN_SHARE))
    slant = float(np.linalg.norm(SUN)) / SUN[2]
    scene.add_light_directional("/sun", intensity=math.pi * BRIGHTNESS * SUN_SHARE * slant, position=tuple(SUN))


def _radiance(colors: ArrayLike) -> np.ndarray:
    """(..., 3) the linear light that the page shows as these sRGB colours, as nearly as it can."""
    srgb = np.asarray(colors) / 255
    mapped = (np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4) @ _UNDO_OUTPUT).clip(0, 0.98)
    a, b, c = 1 - 0.983729 * mapped, 0.0245786 - 0.432951 * mapped, -0.000090537 - 0.238081 * mapped
    return (((np.sqrt(b * b - 4 * a * c) - b) / (2 * a)) @ _UNDO_INPUT).clip(0)


def _bytes(linear: np.ndarray) -> np.ndarray:
    # Dimming all channels alike keeps the hue of a colour that is too bright.
    return np.rint(255 * linear / np.maximum(linear.max(axis=-1, keepdims=True), 1)).astype(np.uint8)


def instance_colors(colors: ArrayLike) -> np.ndarray:
    """(..., 3) for instanced meshes, whose colours are linear."""
    return _bytes(_radiance(colors) / BRIGHTNESS)


def mesh_color(color: Color) -> Color:
    """For a single mesh, whose colour is sRGB."""
    red, green, blue = np.rint(255 * (_radiance(color) / BRIGHTNESS).clip(0, 1) ** (1 / 2.2)).astype(int).tolist()
    return red, green, blue


def line_colors(colors: ArrayLike) -> np.ndarray:
    """(..., 3) for lines, which are not lit. The page takes one colour as sRGB, and many as linear."""
    linear = _bytes(_radiance(colors))
    return linear if linear.ndim > 1 else np.rint(255 * (linear / 255) ** (1 / 2.2)).astype(np.uint8)
