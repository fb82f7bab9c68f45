"""Training. It sees a model only through additive statistics."""
