"""What this package adds to facerec."""

from facerec.hooks import Record, Source, hookimpl


@hookimpl
def facerec_face_detectors() -> list[Record]:
    return [
        Record(
            "haar",
            "Frontal faces by a Haar cascade, then aligned; needs no download",
            "facerec_photos.haar:Haar",
            source=Source(
                "P. Viola and M. Jones",
                "Rapid object detection using a boosted cascade of simple features",
                "IEEE Conference on Computer Vision and Pattern Recognition",
                2001,
            ),
            preference=1,
        ),
        Record(
            "yunet",
            "A small network that also finds turned and half-hidden faces; 230 kB of weights",
            "facerec_photos.yunet:YuNet",
            source=Source(
                "W. Wu and H. Peng and S. Yu",
                "YuNet: a tiny millisecond-level face detector",
                "Machine Intelligence Research",
                2023,
                volume=20,
            ),
            weights="facerec_photos.weights:YUNET.fetch",
            preference=2,
        ),
    ]


@hookimpl
def facerec_feature_extractors() -> list[Record]:
    return [
        Record(
            "onnx",
            "Deep features from an ONNX network of your own, such as SFace or ArcFace",
            "facerec_photos.network:ONNX",
        )
    ]
