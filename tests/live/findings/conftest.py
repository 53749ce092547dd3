from support.causes import scene  # noqa: F401
