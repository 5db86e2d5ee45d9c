"""Small made-up support tickets, where each tag follows from a few words."""

import csv
import random

PHRASES = {
    "billing": ["charged twice on my invoice", "need a refund for the payment", "wrong invoice"],
    "login": ["cannot sign in with my password", "password reset fails", "account is locked"],
    "shipping": ["the parcel never arrived", "delivery is late", "courier lost my parcel"],
}


def tickets(n_rows=90, seed=0, rename=None):
    """Records with an id, a text, a category, a number and a list of tags."""
    chance = random.Random(seed)
    rows = []
    for number in range(n_rows):
        tags = chance.sample(sorted(PHRASES), chance.choice((1, 1, 2)))
        phrases = " and ".join(chance.choice(PHRASES[tag]) for tag in tags)
        rows.append(
            {
                "id": f"T-{number:04}",
                "text": f"Hello, {phrases} since {chance.randint(2, 99)} days ago",
                "plan": chance.choice(("free", "pro")),
                "seats": chance.randint(1, 50),
                "tags": [(rename or {}).get(tag, tag) for tag in tags],
            }
        )
    return rows


def write_csv(path, rows, columns=None):
    """Write `rows`, or only their `columns`, with lists joined by commas."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        for row in rows:
            writer.writerow({k: ",".join(v) if isinstance(v, list) else v for k, v in row.items()})
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
