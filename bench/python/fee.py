#!/usr/bin/python3 -B
"""The ledger rule as a plugin."""

import millrace
from plain import fee_of


class Fee(millrace.Processor):
    """Drops entries of no amount, upper-cases the currency and adds a fee of 1.5%."""

    name = "python-fee"
    needs = {"amount": "decimal", "currency": "text"}
    sets = {"currency": "text", "fee": "decimal"}

    def process(self, batch):
        fees = [fee_of(amount) for amount in batch["amount"]]
        for i, fee in enumerate(fees):
            if fee is None:
                batch.filter(i)
        return {"currency": [currency.upper() for currency in batch["currency"]], "fee": fees}


millrace.serve(Fee)
