"""What we make of the record: copies, calls, subagents, effects, totals and the views. All of it can be rebuilt."""

# Raise this with any change to the rows that a record gives. The next writer then rebuilds them for all history.
# A change to `tables.sql` or to a view is noticed without it.
NUMBER = 1
