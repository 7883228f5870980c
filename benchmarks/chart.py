"""The ratios as a picture."""

import matplotlib
from matplotlib.figure import Figure


def draw(rows, first_set, path):
    """A bar for each job's first data set, and a dot for each of the others."""
    jobs = {}
    for row in rows:
        jobs.setdefault(row.job, []).append(row)
    ordered = sorted(jobs.values(), key=lambda runs: runs[0].ratio)
    figure = Figure((8.5, 0.32 * len(ordered) + 1.1), layout="constrained", facecolor="white")
    axes = figure.subplots()
    for place, (first, *others) in enumerate(ordered):
        axes.barh(place, first.ratio - 1, left=1, height=0.62, color="#7fb2dc")
        axes.plot([row.ratio for row in others], [place] * len(others), "o", ms=4, color="#1b3a57")
    names = [
        f"{runs[0].job.replace('`', '')} vs {runs[0].peer.split(',')[0]}: {runs[0].ratio:.1f}x"
        for runs in ordered
    ]
    axes.set_yticks(range(len(ordered)), names, size=9)
    axes.set_xscale("log")
    top = 1.2 * max(row.ratio for row in rows)
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500) if tick < top]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set(
        xlim=(min(0.9, *(0.9 * row.ratio for row in rows)), top), ylim=(-0.6, len(ordered) - 0.4)
    )
    axes.set_xlabel(
        f"Times as fast as the peer (bars and figures: {first_set}; dots: other data)", size=9
    )
    axes.axvline(1, color="#444444", lw=0.8)
    axes.minorticks_off()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    with matplotlib.rc_context({"svg.hashsalt": "facerec"}):
        figure.savefig(path, dpi=120, metadata={"Date": None} if path.suffix == ".svg" else None)
