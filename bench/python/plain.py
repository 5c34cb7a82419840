"""The ledger rule as the obvious Python program: plain.py INPUT OUTPUT."""

import csv
import sys
from decimal import ROUND_HALF_UP, Decimal

RATE, CENT = Decimal("0.015"), Decimal("0.01")


def fee_of(text):
    """Returns None for no amount. Adding 0 takes the sign off -0.00."""
    amount = Decimal(text)
    return str((amount * RATE).quantize(CENT, ROUND_HALF_UP) + 0) if amount else None


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8", newline="") as source, open(sys.argv[2], "w", encoding="utf-8", newline="") as target:
        rows, out = csv.reader(source), csv.writer(target, lineterminator="\n")
        out.writerow(next(rows)[:5] + ["fee", "memo"])
        for number, account, booked, amount, currency, memo in rows:
            if fee := fee_of(amount):
                out.writerow((number, account, booked, amount, currency.upper(), fee, memo))
