#!/usr/bin/python3 -B
"""A plugin that has a rate-limited service score orders."""

import http.client
import json
import urllib.error
import urllib.request

import millrace
from millrace import Property


class Risk(millrace.Processor):
    """Adds each order's risk, with one call to the service for a chunk."""

    name = "risk"
    properties = [
        Property("url", "Where the service takes a POST.", required=True),
        Property("timeout", "The seconds to wait for the service.", "number", default="3"),
    ]
    needs = {"id": "int", "changed_at": "timestamp", "customer": "text", "amount": "decimal"}
    sets = {"risk": "int"}

    def __init__(self, url, timeout):
        self.url, self.timeout = url, timeout

    def process(self, batch):
        # A record comes again after a retry or a crash. Its key lets the service charge for it once.
        orders = [
            {"key": f"{order}@{changed_at}", "customer": customer, "amount": amount}
            for order, changed_at, customer, amount in zip(*(batch[name] for name in self.needs))
        ]
        request = urllib.request.Request(self.url, json.dumps(orders).encode(), {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as answer:
                return {"risk": [str(risk) for risk in json.load(answer)]}
        except urllib.error.HTTPError as e:
            kind = millrace.Transient if e.code == 429 or e.code >= 500 else millrace.Fatal
            raise kind(f"the risk service answered {e.code} {e.reason}") from None
        except (OSError, http.client.HTTPException) as e:
            raise millrace.Transient(f"the risk service did not answer: {e}") from None


if __name__ == "__main__":
    millrace.serve(Risk)
