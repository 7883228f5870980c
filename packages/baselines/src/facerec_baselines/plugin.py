"""What this package adds to facerec."""

from facerec.hooks import Record, Source, hookimpl

_CVPR = "IEEE Conference on Computer Vision and Pattern Recognition"
_PAMI = "IEEE Transactions on Pattern Analysis and Machine Intelligence"
_TNNLS = "IEEE Transactions on Neural Networks and Learning Systems"
_WRIGHT = Source(
    "J. Wright and A. Yang and A. Ganesh and S. Sastry and Y. Ma",
    "Robust face recognition via sparse representation",
    _PAMI,
    2009,
    volume=31,
    doi="10.1109/TPAMI.2008.79",
)


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record(
            "pca",
            "Principal component analysis (eigenfaces)",
            "facerec_baselines:PCA",
            source=Source(
                "M. Turk and A. Pentland",
                "Eigenfaces for recognition",
                "Journal of Cognitive Neuroscience",
                1991,
                volume=3,
            ),
        ),
        Record(
            "lda",
            "Regularised linear discriminant analysis (fisherfaces)",
            "facerec_baselines:LDA",
            source=Source(
                "P. Belhumeur and J. Hespanha and D. Kriegman",
                "Eigenfaces vs. Fisherfaces: recognition using class specific linear projection",
                _PAMI,
                1997,
                volume=19,
            ),
        ),
        Record(
            "lpp",
            "Locality preserving projections (laplacianfaces)",
            "facerec_baselines:LPP",
            source=Source(
                "X. He and S. Yan and Y. Hu and P. Niyogi and H. Zhang",
                "Face recognition using Laplacianfaces",
                _PAMI,
                2005,
                volume=27,
            ),
        ),
        Record(
            "rr",
            "Ridge regression on the labels",
            "facerec_baselines:RR",
            source=Source(
                "A. Hoerl and R. Kennard",
                "Ridge regression: biased estimation for nonorthogonal problems",
                "Technometrics",
                1970,
                volume=12,
            ),
        ),
        Record(
            "rfs",
            "Robust feature selection by joint L2,1 norms",
            "facerec_baselines:RFS",
            source=Source(
                "F. Nie and H. Huang and X. Cai and C. Ding",
                "Efficient and robust feature selection via joint l2,1-norms minimization",
                "Advances in Neural Information Processing Systems",
                2010,
            ),
        ),
        Record(
            "udfs",
            "Unsupervised discriminative feature selection",
            "facerec_baselines:UDFS",
            source=Source(
                "Y. Yang and H. Shen and Z. Ma and Z. Huang and X. Zhou",
                "L2,1-norm regularized discriminative feature selection for unsupervised learning",
                "International Joint Conference on Artificial Intelligence",
                2011,
            ),
        ),
        Record(
            "slda",
            "Sparse linear discriminant analysis",
            "facerec_baselines:SparseLDA",
            source=Source(
                "Z. Qiao and L. Zhou and J. Huang",
                "Sparse linear discriminant analysis with applications to high dimensional low "
                "sample size data",
                "International Journal of Applied Mathematics",
                2009,
                volume=39,
            ),
        ),
        Record(
            "splpp",
            "Sparse locality preserving projections",
            "facerec_baselines:SparseLPP",
            source=Source(
                "Z. Zheng and others",
                "Regression analysis of locality preserving projections via sparse penalty",
                "Information Sciences",
                2015,
                volume=303,
            ),
        ),
        Record(
            "dlsr",
            "Least squares on labels that are dragged apart",
            "facerec_baselines:DLSR",
            source=Source(
                "S. Xiang and F. Nie and G. Meng and C. Pan and C. Zhang",
                "Discriminative least squares regression for multiclass classification and "
                "feature selection",
                _TNNLS,
                2012,
                volume=23,
            ),
        ),
    ]


@hookimpl
def facerec_classifiers() -> list[Record]:
    return [
        Record(
            "lc_ksvd",
            "Label consistent K-SVD dictionary (LC-KSVD2)",
            "facerec_baselines:LCKSVD",
            source=Source(
                "Z. Jiang and Z. Lin and L. Davis",
                "Learning a discriminative dictionary for sparse coding via label consistent K-SVD",
                _CVPR,
                2011,
                doi="10.1109/CVPR.2011.5995354",
            ),
        ),
        Record(
            "lcle_dl",
            "Locality-constrained, label embedding dictionary",
            "facerec_baselines:LCLEDL",
            source=Source(
                "Z. Li and Z. Lai and Y. Xu and J. Yang and D. Zhang",
                "A locality-constrained and label embedding dictionary learning algorithm for "
                "image classification",
                _TNNLS,
                2017,
                volume=28,
            ),
        ),
        Record(
            "src",
            "Sparse coding over all training samples",
            "facerec_baselines:SRC",
            source=_WRIGHT,
        ),
        Record(
            "crc",
            "Collaborative (ridge) coding over all training samples",
            "facerec_baselines:CRC",
            source=Source(
                "L. Zhang and M. Yang and X. Feng",
                "Sparse representation or collaborative representation: which helps face "
                "recognition?",
                "IEEE International Conference on Computer Vision",
                2011,
            ),
        ),
        Record(
            "csrc",
            "Coarse-to-fine ridge coding over candidate classes",
            "facerec_baselines:CSRC",
            source=Source(
                "Y. Xu and Q. Zhu and Z. Fan and others",
                "Using the idea of the sparse representation to perform coarse-to-fine face "
                "recognition",
                "Information Sciences",
                2013,
                volume=238,
                doi="10.1016/j.ins.2013.02.051",
            ),
        ),
        Record(
            "wsrc",
            "Sparse coding on the samples that least squares picks",
            "facerec_baselines:WSRC",
            source=Source(
                "E. Ortiz and B. Becker",
                "Face recognition for web-scale datasets",
                "Computer Vision and Image Understanding",
                2014,
                volume=118,
                doi="10.1016/j.cviu.2013.09.004",
            ),
        ),
        Record(
            "tsrc",
            "Robust pixel weights, then non-negative coding on a subset",
            "facerec_baselines:TSRC",
            source=Source(
                "R. He and W. Zheng and B. Hu and X. Kong",
                "Two-stage nonnegative sparse representation for large-scale face recognition",
                _TNNLS,
                2013,
                volume=24,
                doi="10.1109/TNNLS.2012.2226471",
            ),
        ),
        Record(
            "lrc",
            "Linear regression on each class's samples alone",
            "facerec_baselines:LRC",
            source=Source(
                "I. Naseem and R. Togneri and M. Bennamoun",
                "Linear regression for face recognition",
                _PAMI,
                2010,
                volume=32,
            ),
        ),
        Record(
            "svm",
            "Support vector machines, each class against the rest",
            "facerec_baselines:SVM",
            source=Source(
                "C. Cortes and V. Vapnik",
                "Support-vector networks",
                "Machine Learning",
                1995,
                volume=20,
            ),
        ),
        Record(
            "procrc",
            "Probabilistic collaborative coding",
            "facerec_baselines:ProCRC",
            source=Source(
                "S. Cai and L. Zhang and W. Zuo and X. Feng",
                "A probabilistic collaborative representation based approach for pattern "
                "classification",
                _CVPR,
                2016,
            ),
        ),
        Record(
            "nrc",
            "Non-negative coding over all training samples",
            "facerec_baselines:NRC",
            source=Source(
                "J. Xu and W. An and L. Zhang and D. Zhang",
                "Sparse, collaborative, or nonnegative representation: which helps pattern "
                "classification?",
                "Pattern Recognition",
                2019,
                volume=88,
            ),
        ),
        Record(
            "robust_src",
            "Sparse coding that also finds the wrong pixels",
            "facerec_baselines:RobustSRC",
            source=_WRIGHT,
        ),
        Record(
            "esrc",
            "Sparse coding with shared variations, for one photo a person",
            "facerec_baselines:ESRC",
            source=Source(
                "W. Deng and J. Hu and J. Guo",
                "Extended SRC: undersampled face recognition via intraclass variant dictionary",
                _PAMI,
                2012,
                volume=34,
            ),
        ),
        Record(
            "blocks",
            "Any classifier on a grid of blocks, and a vote",
            "facerec_baselines:Blocks",
            source=_WRIGHT,
        ),
    ]
