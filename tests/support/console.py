"""What the console's browser tests share."""

import pytest

from tests.support.server import eventually
from tests.support.tickets import tickets

MARKUP = "see <img src=x onerror=alert(1)>"
MARKUP_TEXT = "<script>alert(2)</script>"
PATIENCE_SECONDS = 120  # a parser process starts slowly on a busy machine, as it gives way

_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def train_on_texts(server, model, rows=None, **options):
    """A model of one text column, on `tickets()` unless `rows` are given."""
    rows = rows or tickets()
    texts, labels, ids = ([row[key] for row in rows] for key in ("text", "tags", "id"))
    return server.train(model=model, texts=texts, labels=labels, ids=ids, **options)


def fill_queue(server, model, rows, field="texts"):
    """Send `rows`, by id, as traffic that is all drawn for spot checks. Nothing else waits."""
    queue = f"/models/{model}/queue"
    if suspects := server.http.post(f"{queue}/next", json={"limit": 1000}).json()["rows"]:
        ids = [row["id"] for row in suspects]
        server.http.post(f"{queue}/skip", json={"ids": ids}).raise_for_status()
    policy = {"precision": 0.8, "review": True, "spot_check": 1}
    server.http.patch(f"/models/{model}/policy", json=policy).raise_for_status()
    body = {"model": model, field: list(rows.values()), "ids": list(rows)}
    server.http.post("/predict", json=body).raise_for_status()
    eventually(lambda: server.http.get(queue).json()["waiting"] >= len(rows))


def judged(server, model):
    """The tags of each row that has feedback, by id."""
    reply = server.http.get(f"/models/{model}/rows", params={"source": "feedback"})
    return {row["id"]: sorted(row["labels"]) for row in reply.json()["rows"]}


def drop(page, files):
    """`files` are texts by name."""
    page.locator(".drop").wait_for(state="attached")
    page.evaluate(_DROP, files)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def answer(page, name):
    """Press a button of the dialog that is on top."""
    press(page.get_by_role("dialog").last, name)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("The keyboard cannot reach it.")
