"""Totals the orders of known customers. With --list, it looks them up in a list, not a set."""
import json
import sys
from typing import Collection


def parse_orders(lines: list[str]) -> list[dict[str, int]]:
    return [json.loads(line) for line in lines]


def is_known(customer: int, customers: Collection[int]) -> bool:
    return customer in customers


def total_of(orders: list[dict[str, int]], customers: Collection[int]) -> int:
    return sum(order["cents"] for order in orders if is_known(order["customer"], customers))


def main() -> None:
    lines = [f'{{"customer": {i % 3000}, "cents": {i % 997}}}' for i in range(40_000)]
    customers = list(range(2000)) if "--list" in sys.argv else set(range(2000))
    print(total_of(parse_orders(lines), customers))


main()
