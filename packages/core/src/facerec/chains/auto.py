"""What ``auto`` stands for."""

from facerec.kernels import Array


def auto_chain(samples: Array, labels: Array) -> str:
    """The chain for these training samples: (n, h, w) images or (n, d) vectors."""
    return "nn"
