"""What core adds to facerec."""

from facerec.hooks import Record, hookimpl


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record("unit", "Scale each sample to unit length", "facerec.steps.unit:Unit"),
    ]


@hookimpl
def facerec_classifiers() -> list[Record]:
    return [
        Record(
            "nn",
            "Nearest neighbour, by cosine or Euclidean distance",
            "facerec.steps.nearest:NearestNeighbor",
        ),
    ]
