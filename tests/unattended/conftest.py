from stand_ins import stand_in  # noqa: F401
