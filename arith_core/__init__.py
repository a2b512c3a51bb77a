"""How transformers learn arithmetic: the models, samplers and training loop behind the notebooks."""

__version__ = "0.1.0"
