"""The package's exceptions."""


class Error(RuntimeError):
    """A library cannot be used, or a kernel failed."""


class Refused(Error, ValueError):  # noqa: N818
    """A call's arguments do not fit the operator. Nothing was changed."""
