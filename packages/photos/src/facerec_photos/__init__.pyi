from .haar import Haar as Haar
from .network import ONNX as ONNX
from .yunet import YuNet as YuNet
