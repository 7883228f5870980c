"""An image to faces: detect, align, cut."""
