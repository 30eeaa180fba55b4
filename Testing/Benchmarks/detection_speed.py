"""Time and peak memory of detection: python -m Testing.Benchmarks.detection_speed"""

import resource
import time

from EmphysemaSVMLib import detect, read_ct
from Testing.real_data import CLEAN_SCANS, DATA

if __name__ == "__main__":
    image = read_ct(DATA / "scans" / CLEAN_SCANS[0])
    start = time.perf_counter()
    detect(image)
    seconds = time.perf_counter() - start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{CLEAN_SCANS[0]}: {seconds:.1f} s, {peak_mb:.0f} MB at the peak")
