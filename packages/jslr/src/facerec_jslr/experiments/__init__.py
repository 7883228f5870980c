"""The experiments of the JSLR paper, for ``facerec reproduce jslr``."""

from facerec import Experiment, Paper
from facerec_jslr.experiments.accuracy import STUDIES
from facerec_jslr.experiments.behaviour import convergence, surfaces, times
from facerec_jslr.experiments.claims import CLAIMS

JSLR_PAPER = Paper(
    "Jointly sparse locality regression for image feature extraction (Mo et al. 2020)",
    [
        *(Experiment(study.name, study.run) for study in STUDIES),
        Experiment("alphas", surfaces),
        Experiment("convergence", convergence),
        Experiment("times", times),
    ],
    CLAIMS,
    notes=[
        "The paper uses 10 splits and every probe: --repeats 10 --all-probes does the same.",
        "Samples are scaled to unit length, and projections are matched by cosine.",
        "Best on test tries each method's own choice and two more values of each penalty, at each "
        "number of leading projections. The two dictionary methods keep their defaults.",
        "JSLR and LPP join neighbours of the same class. JSLR eq. 7 has the paper's radius graph.",
    ],
    repeats=3,
    max_probes=1000,
)
