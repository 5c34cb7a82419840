#!/usr/bin/python3 -B
"""A plugin that reads orders, scores them and posts them to an outbox."""

import contextlib
import itertools
import logging
import re
import sqlite3
import zlib
from decimal import ROUND_HALF_UP, Decimal

import millrace
from millrace import Property

ORDER = re.compile(r"(0|[1-9][0-9]{0,17})\t([^\t]*)\t((?!-0\.00)-?(?:0|[1-9][0-9]{0,14})\.[0-9]{2})\r?\n?")


class Orders(millrace.Reader):
    """Reads lines of an id, a customer and an amount, with tabs between them."""

    name = "orders"
    properties = [Property("path", "The file to read.", "path", required=True)]
    columns = {"id": "int", "customer": "text", "amount": "decimal"}

    def __init__(self, path):
        self.path, self.file = path, None

    def open(self, position):
        try:
            self.file = open(self.path, "rb")
        except OSError as e:
            raise millrace.Fatal(str(e)) from None
        self.lines, self.sum = 0, 0
        while self.lines < position.get("lines", 0) and self.take(min(position["lines"] - self.lines, 10_000)):
            pass
        if position and position != self.position():
            raise millrace.Fatal(f"{self.path} has changed in a part that is committed; restore it, or start over with --new")
        logging.debug("reading %s from line %d", self.path, self.lines + 1)

    def take(self, count):
        lines = list(itertools.islice(self.file, count))
        self.lines, self.sum = self.lines + len(lines), zlib.crc32(b"".join(lines), self.sum)
        return lines

    def position(self):
        return {"lines": self.lines, "sum": self.sum}

    def read(self, limit):
        first = self.lines + 1
        return [self.parse(number, line) for number, line in enumerate(self.take(limit), first)], self.position()

    def parse(self, number, line):
        try:
            if order := ORDER.fullmatch(line.decode()):
                return order.groups()
            error = millrace.Parse("expected an id, a customer and an amount such as 12.50, with tabs between them")
        except UnicodeDecodeError:
            error = millrace.Parse("the line is not UTF-8")
        return millrace.Bad(f"{self.path}:{number}", line.rstrip(b"\r\n"), error)

    def close(self):
        if self.file:
            self.file.close()


class Refund(millrace.Constraint):
    name = "refund"


class Score(millrace.Processor):
    """Drops orders of no amount, refuses refunds, and adds each order's points."""

    name = "score"
    properties = [Property("rate", "The points for an amount of 1.", default="0.1")]
    errors = [Refund]
    needs = {"amount": "decimal"}
    sets = {"points": "int"}

    def __init__(self, rate):
        if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", rate):
            raise millrace.Mistake("expected a number such as 0.1", "rate")
        self.rate = Decimal(rate)

    def process(self, batch):
        points = [None] * len(batch)
        for i, text in enumerate(batch["amount"]):
            amount = Decimal(text or 0)
            if amount > 0:
                points[i] = str(int((amount * self.rate).to_integral_value(ROUND_HALF_UP)))
            elif amount < 0:
                batch.reject(i, Refund(f"the amount {text} is a refund"))
            else:
                batch.filter(i)
        return {"points": points}


class Outbox(millrace.Writer):
    """Posts orders to the table outbox of a SQLite file, once for each key."""

    name = "outbox"
    properties = [Property("path", "The SQLite file.", "path", required=True)]
    needs = {"id": "int", "customer": "text", "amount": "decimal", "points": "int"}
    independent = True

    def __init__(self, path):
        self.path = path

    @contextlib.contextmanager
    def transaction(self):
        """Gives each call a connection of its own, since calls overlap."""
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                yield db
        except sqlite3.Error as e:
            raise millrace.Fatal(f"{self.path}: {e}") from None

    def open(self):
        with self.transaction() as db:
            db.execute("create table if not exists outbox (key text primary key, id integer, customer text, amount text, points integer)")

    def write(self, batch, keys):
        if not all(batch["customer"]):  # with no item named, the host halves the chunk to find the record
            raise millrace.Constraint("an order needs a customer")
        with self.transaction() as db:
            rows = zip(keys, *(batch[name] for name in self.needs))
            db.executemany("insert into outbox values (?, ?, ?, ?, ?) on conflict (key) do nothing", rows)
        # Totals count when the chunk commits, so these cover the rows that an earlier attempt has posted too.
        millrace.add("posted", len(batch))
        millrace.add("posted amount", sum(map(Decimal, filter(None, batch["amount"]))))


if __name__ == "__main__":
    millrace.serve(Orders, Score, Outbox)
