"""Estimated costs in words."""


def dollars(cost: float | None, unpriced_responses: int = 0) -> str:
    """A `+` marks a sum that leaves out responses with no price. With no responses at all, there is nothing to say."""
    if cost is None:
        return "no price" if unpriced_responses else ""
    amount = "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}" if cost < 1000 else f"${cost:,.0f}"
    return amount + "+" * bool(unpriced_responses)


def session_cost(cost: float | None, unpriced_responses: int) -> str:
    """For a session's heading."""
    return "" if cost is None else f"{dollars(cost, unpriced_responses)} at list prices"
