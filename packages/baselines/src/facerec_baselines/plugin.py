"""What this package adds to facerec."""

from facerec.hooks import Record, hookimpl


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record(
            "pca",
            "Principal component analysis (eigenfaces)",
            "facerec_baselines:PCA",
            "M. Turk and A. Pentland. Eigenfaces for recognition. Journal of Cognitive "
            "Neuroscience 3, 1991.",
        ),
        Record(
            "lda",
            "Regularised linear discriminant analysis (fisherfaces)",
            "facerec_baselines:LDA",
            "P. Belhumeur, J. Hespanha and D. Kriegman. Eigenfaces vs. fisherfaces. IEEE TPAMI "
            "19, 1997.",
        ),
        Record(
            "lpp",
            "Locality preserving projections (laplacianfaces)",
            "facerec_baselines:LPP",
            "X. He, S. Yan, Y. Hu, P. Niyogi and H. Zhang. Face recognition using laplacianfaces."
            " IEEE TPAMI 27, 2005.",
        ),
        Record(
            "rr",
            "Ridge regression on the labels",
            "facerec_baselines:RR",
            "A. Hoerl and R. Kennard. Ridge regression: biased estimation for nonorthogonal "
            "problems. Technometrics 12, 1970.",
        ),
        Record(
            "rfs",
            "Robust feature selection by joint L2,1 norms",
            "facerec_baselines:RFS",
            "F. Nie, H. Huang, X. Cai and C. Ding. Efficient and robust feature selection via "
            "joint l2,1-norms minimization. NIPS 2010.",
        ),
        Record(
            "udfs",
            "Unsupervised discriminative feature selection",
            "facerec_baselines:UDFS",
            "Y. Yang, H. Shen, Z. Ma, Z. Huang and X. Zhou. L2,1-norm regularized discriminative "
            "feature selection for unsupervised learning. IJCAI 2011.",
        ),
        Record(
            "slda",
            "Sparse linear discriminant analysis",
            "facerec_baselines:SparseLDA",
            "Z. Qiao, L. Zhou and J. Huang. Sparse linear discriminant analysis with applications"
            " to high dimensional low sample size data. International Journal of Applied "
            "Mathematics 39, 2009.",
        ),
        Record(
            "splpp",
            "Sparse locality preserving projections",
            "facerec_baselines:SparseLPP",
            "Z. Zheng et al. Regression analysis of locality preserving projections via sparse "
            "penalty. Information Sciences 303, 2015.",
        ),
    ]


@hookimpl
def facerec_classifiers() -> list[Record]:
    return [
        Record(
            "lc_ksvd",
            "Label consistent K-SVD dictionary (LC-KSVD2)",
            "facerec_baselines:LCKSVD",
            "Z. Jiang, Z. Lin and L. Davis. Learning a discriminative dictionary for sparse "
            "coding via label consistent K-SVD. CVPR 2011.",
        ),
        Record(
            "lcle_dl",
            "Locality-constrained, label embedding dictionary",
            "facerec_baselines:LCLEDL",
            "Z. Li, Z. Lai, Y. Xu, J. Yang and D. Zhang. A locality-constrained and label "
            "embedding dictionary learning algorithm for image classification. IEEE TNNLS 28, "
            "2017.",
        ),
        Record(
            "src",
            "Sparse coding over all training samples",
            "facerec_baselines:SRC",
            "J. Wright, A. Yang, A. Ganesh, S. Sastry and Y. Ma. Robust face recognition via "
            "sparse representation. IEEE TPAMI 31, 2009.",
        ),
        Record(
            "crc",
            "Collaborative (ridge) coding over all training samples",
            "facerec_baselines:CRC",
            "L. Zhang, M. Yang and X. Feng. Sparse representation or collaborative "
            "representation: which helps face recognition? ICCV 2011.",
        ),
        Record(
            "csrc",
            "Coarse-to-fine ridge coding over candidate classes",
            "facerec_baselines:CSRC",
            "Y. Xu, Q. Zhu, Z. Fan et al. Using the idea of the sparse representation to perform "
            "coarse-to-fine face recognition. Information Sciences 238, 2013.",
        ),
        Record(
            "wsrc",
            "Sparse coding on the samples that least squares picks",
            "facerec_baselines:WSRC",
            "E. Ortiz and B. Becker. Face recognition for web-scale datasets. Computer Vision and"
            " Image Understanding 118, 2014.",
        ),
        Record(
            "tsrc",
            "Robust pixel weights, then non-negative coding on a subset",
            "facerec_baselines:TSRC",
            "R. He, W. Zheng, B. Hu et al. Two-stage nonnegative sparse representation for large-"
            "scale face recognition. IEEE TNNLS 24, 2013.",
        ),
    ]
