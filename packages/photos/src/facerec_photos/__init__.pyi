from .estimators import Cohort as Cohort
from .estimators import ResNet as ResNet
from .haar import Haar as Haar
from .network import ONNX as ONNX
from .yunet import YuNet as YuNet
