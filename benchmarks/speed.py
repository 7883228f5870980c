"""Each job beside its best peer, then the scale runs and the start-up times."""

import argparse
import logging
import os
import platform
from importlib.metadata import version
from pathlib import Path

import psutil

import jobs_libraries
import jobs_papers
from facerec import kernels
from tasks import SOURCES, load_task
from timing import print_table, seconds

JOBS = [
    jobs_libraries.neighbours,  # before SPAMS, which changes the thread count of OpenMP
    jobs_papers.subset_src,
    jobs_papers.src,
    jobs_papers.esrc,
    jobs_papers.lmnn,
    jobs_papers.jslr_pixels,
    jobs_libraries.discriminants,
    jobs_libraries.auto,
    jobs_libraries.pca,
    jobs_libraries.lpp,
    jobs_libraries.ridge,
    jobs_libraries.rfs,
    jobs_libraries.svm,
]
LIBRARIES = ["numpy", "scipy", "numba", "scikit-learn", "spams-bin", "faiss-cpu"]


def machine():
    processor, info = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if info.exists() and "model name" in info.read_text():
        processor = info.read_text().split("model name")[1].splitlines()[0].strip("\t: ")
    memory = psutil.virtual_memory().total / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"{processor}, {kernels.thread_count()} threads, {memory:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}"
    )


def cells(row):
    verdict = "worse quality" if not row.as_good else "met" if row.ratio >= row.target else "missed"
    floor = f"{seconds(row.floor)} ({row.ours / row.floor:.1f}x)" if row.floor else ""
    times = seconds(row.ours), seconds(row.theirs), f"**{row.ratio:.1f}x**"
    return [row.job, row.data, row.peer, *times, f"{row.target:g}x {verdict}", row.quality, floor]


def main():
    parts = [job.__name__ for job in JOBS] + ["photos", "crowds", "scale", "startup"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("FACEREC_DATA") or None)
    parser.add_argument("--sets", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--chart", type=Path, help="draw the ratios into this .svg or .png")
    arguments = parser.parse_args()
    logging.getLogger("facerec").setLevel(logging.ERROR)
    print(machine(), end="\n\n")
    if not arguments.data:
        print("No --data or FACEREC_DATA: running on the shipped faces alone.\n")
    names = arguments.sets if arguments.data else ["ORL"]
    jobs = [job for job in JOBS if job.__name__ in arguments.only]
    tasks = [load_task(name, arguments.data) for name in names] if jobs else []
    rows = []

    def measure():
        for job in jobs:
            for task in tasks:
                for row in job(task):
                    row.data = row.data or task.name
                    rows.append(row)
                    yield cells(row)

    header = (
        "Job,Data,Peer,facerec,Peer's time,Ratio,Target,Quality: ours / theirs,Floor (ours over it)"
    )
    if jobs:
        print_table(header.split(","), measure())
    if arguments.chart:
        import chart

        chart.draw(rows, names[0], arguments.chart)
    if "photos" in arguments.only and arguments.data:
        import photo_speed

        photo_speed.report(arguments.data)
    if "crowds" in arguments.only and arguments.data:
        import crowds

        crowds.report(arguments.data)
    if "scale" in arguments.only:
        import scale

        scale.report()
    if "startup" in arguments.only:
        import startup

        startup.report()


if __name__ == "__main__":
    main()
