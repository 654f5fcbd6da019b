"""Gives a coupon for each large order that the shop tells of."""

import json
import os
from datetime import date, timedelta

import boto3  # pants: no-infer-dep (Lambda supplies it)

LARGE_ORDER_CENTS = 2000


def handle(event, _context):
    table = boto3.resource("dynamodb").Table(os.environ["TABLE"])
    for record in event["Records"]:
        purchase = json.loads(record["body"])
        if purchase["total"] < LARGE_ORDER_CENTS:
            continue
        # The order is in the code, so a message that comes twice gives one coupon.
        code = f"thanks-{purchase['order']}"
        last_day = date.today() + timedelta(days=30)
        table.put_item(Item={"code": code, "percent": 10, "lastDay": last_day.isoformat()})
        print(f"Gave {code} to {purchase['customer']}")
