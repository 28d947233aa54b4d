def hear(media):
    return "The spare key is under the mat."


def price(item: str) -> str:
    """Say what an item costs."""
    return "3.20"


def buy(item: str) -> str:
    """Buy an item."""
    return f"Bought {item}."
