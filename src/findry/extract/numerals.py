"""The numbers of a list's items, as digits, letters or Roman numerals."""

_NUMERALS = dict(
    zip("m cm d cd c xc l xl x ix v iv i".split(), (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), strict=True)  # noqa: SIM905
)


def numeral(number: int, form: str) -> str:
    """Write a list's number in the form that `1`, `a`, `A`, `i` or `I` stands for."""
    written = ""
    if form in ("a", "A") and 0 < number < 1000:
        written = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form in ("i", "I") and 0 < number < 4000:
        for letters, value in _NUMERALS.items():
            count, number = divmod(number, value)
            written += letters * count
    return (written.upper() if form.isupper() else written) or str(number)
