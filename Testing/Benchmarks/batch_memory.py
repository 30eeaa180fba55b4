"""Resident memory over a long batch of small phantoms. Linux only.

python -m Testing.Benchmarks.batch_memory [SCANS]
"""

import sys
import tempfile
import time
from pathlib import Path

from Testing.cohort.cohorts import children, finished, start, status_of, write_scans


def megabytes(pid, field):
    return int(status_of(pid).get(field, "0 kB").split()[0]) / 1024


def main(count=200):
    with tempfile.TemporaryDirectory() as name:
        scans, out = Path(name, "in"), Path(name, "out")
        write_scans(scans, *(f"{index:04}.nrrd" for index in range(count)))
        marks = [max(count * percent // 100, 1) for percent in (5, 25, 50, 75, 98)]
        began, parent_peak = time.perf_counter(), 0
        print("Scans done  Parent (MB)  Worker's peak so far (MB)")
        with start(scans, "--out", out, "--overlap", 0, "--kernel", "linear") as batch:
            while batch.poll() is None:
                parent_peak = max(parent_peak, megabytes(batch.pid, "VmHWM"))
                if marks and (done := len(finished(out))) >= marks[0]:
                    marks.pop(0)
                    worker = sum(megabytes(pid, "VmHWM") for pid in children(batch.pid))
                    print(f"{done:10}  {megabytes(batch.pid, 'VmRSS'):11.0f}  {worker:25.0f}")
                time.sleep(0.25 if marks else 0.01)
            print(batch.stdout.readline().strip())
        print(f"Parent's peak, with the index: {parent_peak:.0f} MB")
        print(f"index.html: {(out / 'index.html').stat().st_size / 2**20:.1f} MB")
        print(f"{(time.perf_counter() - began) / count:.2f} s a scan")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
