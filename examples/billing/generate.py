"""Writes in/usage-DAY.csv.gz. The same arguments give the same rows."""

import argparse
import datetime
import gzip
import os
import random
from decimal import Decimal

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("day", type=datetime.date.fromisoformat)
parser.add_argument("--rows", type=int, default=4000)
parser.add_argument("--bad", type=int, default=0, help="how many rows have a misspelt product or an impossible time")
args = parser.parse_args()

dice = random.Random(args.day.toordinal())
bad = {row: n for n, row in enumerate(dice.sample(range(args.rows), args.bad))}
total = 0
os.makedirs("in", exist_ok=True)
with gzip.open(f"in/usage-{args.day}.csv.gz", "wt", compresslevel=1) as out:
    out.write(f"HDR,{args.day}\nid,account,used_at,product,quantity\n")
    for row in range(args.rows):
        account, quantity = dice.randrange(args.rows // 10 + 1), Decimal(dice.randrange(1, 60_000)).scaleb(-3)
        hour, product = dice.randrange(24), ("voice", "data", "sms", "roaming")[row % 4]
        if row in bad:
            hour, product = (hour, "vioce") if bad[row] % 2 else (25, product)
        out.write(f"{args.day:%Y%m%d}{row:08},{account:010},{args.day} {hour:02}:{row % 60:02}:00,{product},{quantity}\n")
        total += quantity
    out.write(f"TRL,{args.rows},{total}\n")
