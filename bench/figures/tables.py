"""Markdown tables, printed row by row as the figures come."""

CHIPS = {"ax88179": "AX88179", "r8153": "RTL8153A"}


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")
