"""CPU time per tile of our texture features and the peers', on real lung and one core.

Run with ``python -m Testing.Benchmarks.texture_speed``.
"""

import time

import numpy as np
import scipy.io

from EmphysemaSVMLib.texture import gldm, glrlm, sgldm
from Testing.Benchmarks import peers
from Testing.real_data import DATA

OURS = "EmphysemaSVM"
FEATURE_SETS = {"SGLDM": sgldm.compute, "GLRLM": glrlm.compute, "GLDM": gldm.compute}
N_LEVELS = 32
WINDOW_HU = (-1024, -600)


def lung_tiles(size, n):
    """`n` patches spread over all classes, as grey levels, cropped or mirrored to `size`."""
    classes = scipy.io.loadmat(DATA / "patches" / "EmphysemaPatches.mat")["EmphyPatch"][0]
    patches = np.concatenate(list(classes), axis=2).transpose(2, 0, 1)
    patches = patches[np.linspace(0, len(patches) - 1, n).astype(int)]
    tiles = 1 + np.digitize(patches, np.linspace(*WINDOW_HU, N_LEVELS + 1)[1:-1])
    mirrored = np.pad(tiles, ((0, 0), (0, size), (0, size)), mode="reflect")
    return mirrored[:, :size, :size].astype(np.uint8, order="C")


def run(sizes=(31, 40), n_tiles=500, repeats=3):
    """Return {(feature set, tile size): {library: µs per tile}}, the best of `repeats`.

    A peer that lacks a feature set is left out of it; one that is not installed has None.
    """
    results = {}
    for feature_set, ours in FEATURE_SETS.items():
        libraries = {OURS: ours} | {
            peer: wrappers[feature_set] if peers.is_installed(peer) else None
            for peer, wrappers in peers.PEERS.items()
            if feature_set in wrappers
        }
        for size in sizes:
            tiles = lung_tiles(size, n_tiles)
            results[feature_set, size] = {
                name: _microseconds_per_tile(compute, tiles, repeats) if compute else None
                for name, compute in libraries.items()
            }
    return results


def speed_up(timings):
    """How many times faster we are than the fastest peer in one entry of `run`, if there is one."""
    others = [taken for name, taken in timings.items() if name != OURS and taken is not None]
    return min(others) / timings[OURS] if others else None


def table(results):
    """The results of `run` as a Markdown table."""
    libraries = [OURS, *peers.PEERS]
    rows = [["µs per tile", *libraries, "Speed-up"], ["---"] * (len(libraries) + 2)]
    for (feature_set, size), timings in results.items():
        cells = {
            name: "not installed" if taken is None else f"{taken:.1f}"
            for name, taken in timings.items()
        }
        ratio = speed_up(timings)
        times = [cells.get(name, "") for name in libraries]
        rows.append([f"{feature_set}, {size} px", *times, f"{ratio:.1f}×" if ratio else ""])
    return "\n".join("| " + " | ".join(f"{cell:>13}" for cell in row) + " |" for row in rows)


def _microseconds_per_tile(compute, tiles, repeats):
    compute(tiles[:2], N_LEVELS)  # imports and caches
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        compute(tiles, N_LEVELS)
        seconds.append(time.process_time() - start)
    return 1e6 * min(seconds) / len(tiles)


if __name__ == "__main__":
    print(table(run()))
