"""Refusing a host that is too old, before anything of it is used."""

import re


def require(host: str, found: str, oldest: str) -> None:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:2]]

    if numbers(found) < numbers(oldest):
        raise ImportError(f"opwright needs {host} {oldest} or later, and this is {found}")
