"""The experiments of the JSLR paper, for ``facerec reproduce jslr``."""

from facerec.evaluation import Experiment, Paper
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
        "The paper uses every probe, as --all-probes does.",
        "A row draws each person's training images separately, unless it says same shots: then "
        "one draw holds for everyone.",
        "Samples are scaled to unit length, and projections are matched by cosine.",
        "Best on test tries each method's own choice and up to five more settings, at each number "
        "of leading projections.",
        "JSLR and LPP join neighbours of the same class. JSLR eq. 7 has the paper's radius graph.",
        "Deep features come from NAME_embeddings where that is present, and otherwise from resnet.",
    ],
    max_probes=1000,
)
