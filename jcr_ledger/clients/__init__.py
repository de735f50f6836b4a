"""One module for each source format: records in, steps out. No I/O."""

# Raise this with any change to the steps or effects that a transcript gives. `import` then reads kept sessions again.
VERSION = 1
