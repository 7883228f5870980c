"""What core adds to facerec."""

from facerec.hooks import Record, hookimpl


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record("unit", "Scale each sample to unit length", "facerec.steps.unit:Unit"),
        Record(
            "gabor",
            "Gabor magnitudes on a grid, freed of the lighting",
            "facerec.steps.gabor:Gabor",
        ),
        Record(
            "tan_triggs",
            "Normalise the lighting of images",
            "facerec.steps.tan_triggs:TanTriggs",
            "X. Tan and B. Triggs. Enhanced local texture feature sets for face recognition under "
            "difficult lighting conditions. IEEE Transactions on Image Processing 19(6), 2010.",
        ),
        Record(
            "lbp",
            "Histograms of local binary patterns",
            "facerec.steps.lbp:LBP",
            "T. Ahonen, A. Hadid and M. Pietikäinen. Face description with local binary patterns. "
            "IEEE Transactions on Pattern Analysis and Machine Intelligence 28(12), 2006.",
        ),
    ]


@hookimpl
def facerec_classifiers() -> list[Record]:
    return [
        Record(
            "nn",
            "Nearest neighbour, by cosine or Euclidean distance",
            "facerec.steps.nearest:NearestNeighbor",
        ),
        Record("centroid", "Nearest class mean, by cosine", "facerec.steps.centroid:Centroid"),
    ]
