"""Discover process models, forecast running cases and analyse activity labels.

The public names are listed in `__init__.pyi` and imported on first use, so that
`import casecast` loads neither Numba nor JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
