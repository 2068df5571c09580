"""Discover process models, forecast running cases and analyse activity labels.

The public names are listed in `__init__.pyi` and imported on first use, so that
`import casecast` loads neither Numba nor JAX.
"""


def __getattr__(name: str) -> object:
    # Not even the loader is imported at once: until the command line starts, Ctrl-C is a traceback.
    import lazy_loader

    find, _, names = lazy_loader.attach_stub(__name__, __file__)
    globals().update(__getattr__=find, __all__=names)
    return names if name == "__all__" else find(name)


def __dir__() -> object:
    return globals().get("__all__") or __getattr__("__all__")
