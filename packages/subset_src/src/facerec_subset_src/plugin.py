"""What this package adds to facerec."""

from facerec.hooks import Record, hookimpl

CITATION = (
    "H. Shao, S. Chen, J. Zhao, W. Cui and T. Yu. Face recognition based on subset selection via "
    "metric learning on manifold. Frontiers of Information Technology & Electronic Engineering, "
    "2015. doi:10.1631/FITEE.1500085"
)


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record(
            "lmnn",
            "Large margin nearest neighbour metric",
            "facerec_subset_src:LMNN",
            "K. Weinberger and L. Saul. Distance metric learning for large margin nearest neighbor "
            "classification. Journal of Machine Learning Research 10, 2009.",
        )
    ]


@hookimpl
def facerec_classifiers() -> list[Record]:
    return [
        Record(
            "subset_src",
            "Sparse coding on a subset found by marching in a learned metric",
            "facerec_subset_src:SubsetSRC",
            CITATION,
        ),
        Record(
            "region_src",
            "Coding of overlapping regions on a subset, which discounts occlusions",
            "facerec_subset_src:RegionSRC",
        ),
    ]


@hookimpl
def facerec_experiments() -> list[Record]:
    target = "facerec_subset_src.experiments:SUBSET_SRC_PAPER"
    return [Record("subset_src", "The experiments of the subset SRC paper", target, CITATION)]
