"""The console in Chromium."""

import csv
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

import making
from servers import ok, until

MARKUP = '"><img src=x onerror=alert(1)><i class=planted>{{7*7}}'
PHONE = {"width": 375, "height": 740}


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def send(page, rows, button):
    file = {"name": "rows.csv", "mimeType": "text/csv", "buffer": making.as_csv(rows)}
    page.locator("input[name=file]").set_input_files(file)
    press(page, button)


def strike(page, key):
    """The id of the review that a key was pressed on, once the next page is there."""
    decided = urlsplit(page.url).path.removeprefix("/review/")
    with page.expect_navigation():
        page.keyboard.press(key)
    return decided


def begin_reviewing(page, model):
    page.goto("/review")
    with page.expect_navigation():
        page.locator(f"button[value='{model}']").click()


def verdict_on(api, prediction_id):
    return ok(api.get(f"/v1/reviews/{prediction_id}"))["verdict"]


def test_the_whole_job_can_be_done_in_the_console(api, open_console, name):
    page = open_console()
    follow(page, "Case bases")
    send(page, [{"branch": at % 14} | row for at, row in enumerate(making.loans())], "Upload")
    page.get_by_label("Column to predict").select_option("repaid")
    expect(page.get_by_label("Task")).to_contain_text("Inferred: classification")
    page.get_by_label("Type of branch").select_option("categorical")
    expect(page.get_by_label("Type of branch")).to_contain_text("Infer it")
    page.get_by_label("Name of the case base").fill(name)
    press(page, "Register the cases")
    page.get_by_label("Algorithm").select_option("linear")
    assert ok(api.get(f"/v1/case-bases/{name}"))["columns"][0]["type"] == "category"
    press(page, "Train")
    expect(page.get_by_role("heading", name="Confidence tells right answers")).to_be_visible()

    page.get_by_label("Rule", exact=True).select_option("max_error_rate")
    expect(page.get_by_label("Percentage", exact=True)).to_have_value("5")
    page.get_by_role("slider").fill("93")
    what_if = ok(api.get(f"/v1/models/{name}/what-if", params={"threshold": 0.93}))
    expect(page.locator("#what-if")).to_contain_text(
        f"93% confidence, review {what_if['share_reviewed']:.0%}"
    )
    press(page, "Save the policy")
    expect(page.get_by_text("The policy is to accept from 93%")).to_be_visible()

    follow(page, "Try it")
    page.get_by_label("income").fill("plenty")
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("income must be a number")
    expect(page.get_by_label("income")).to_have_value("plenty")
    page.get_by_label("income").fill("5")
    press(page, "Predict")
    expect(page.locator("#answer")).to_have_text("bad")

    follow(page, "Score a file")
    page.get_by_label("Record the rows as live predictions").check()
    send(page, [{"branch": 1} | row for row in making.loans(200, seed=1)], "Score it")
    with page.expect_download() as download:
        follow(page, "Download the results")
    scored = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    begin_reviewing(page, name)
    assert verdict_on(api, strike(page, "c"))["verdict"] == "confirm"

    page.goto(f"/models/{name}/versions")
    send(page, [{column: row[column] for column in ("prediction_id", "repaid")} for row in scored], "Record")
    expect(page.get_by_role("status")).to_contain_text("Outcomes recorded: 200")
    follow(page, "Monitoring")
    accuracy = ok(api.get(f"/v1/models/{name}/monitoring"))["total"]["accuracy"]["value"]
    expect(page.locator(".stat", has_text="Realised accuracy")).to_contain_text(f"{accuracy:.1%}")
    follow(page, "Versions")
    press(page, "Retain and train")
    expect(page.locator("#trial")).to_contain_text("Trial against version 1")
    press(page, "Promote version 2")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Version 2 is live")
    press(page, "Roll back to version 1")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Version 1 is live")


def test_one_keystroke_gives_a_verdict_and_moves_on(api, open_console, make_key, loans):
    making.predict_all(api, loans, making.loans(8, seed=2))
    page = open_console(make_key("review")["key"])
    expect(page.get_by_role("navigation", name="Console")).to_have_text("Review")
    begin_reviewing(page, loans)
    assert verdict_on(api, strike(page, "c"))["right"] is True
    assert verdict_on(api, strike(page, "1"))["right"] is False
    skipped = strike(page, "s")
    assert verdict_on(api, skipped) is None and skipped not in page.url

    for key in ("k", "n", *"cx1", "Escape"):
        page.keyboard.press(key)
    unsure = strike(page, "x")
    given = verdict_on(api, unsure)
    assert (given["verdict"], given["certainty"], given["comment"]) == ("cannot_tell", 0.8, "cx1")

    held = strike(page, "u")
    assert strike(page, "c") == unsure and verdict_on(api, unsure)["verdict"] == "confirm"
    assert strike(page, "q") == held and ok(api.get(f"/v1/reviews/{held}"))["status"] == "pending"


def test_a_held_key_decides_only_one_review(api, open_console, loans):
    making.predict_all(api, loans, making.loans(3, seed=3))
    page = open_console()
    begin_reviewing(page, loans)
    with page.expect_navigation():
        page.keyboard.down("c")
    page.keyboard.down("c")
    assert verdict_on(api, strike(page, "x"))["verdict"] == "cannot_tell"


def test_an_invalid_correction_is_explained_and_nothing_typed_is_lost(api, open_console, houses):
    making.predict_all(api, houses, making.houses(2, seed=2))
    page = open_console()
    begin_reviewing(page, houses)
    page.get_by_label("Comment").fill("The roof is new.")
    page.get_by_label("The right value").fill("a lot")
    review = strike(page, "Enter")
    expect(page.locator("#verdict").get_by_role("alert")).to_contain_text("must be a number")
    expect(page.get_by_label("The right value")).to_have_value("a lot")
    page.keyboard.press("e")
    page.keyboard.type("321000")
    assert strike(page, "Enter") == review
    given = verdict_on(api, review)
    assert (given["solution"], given["comment"]) == (321_000, "The roof is new.")


def test_many_features_stay_readable(api, open_console, name):
    rows = [{f"same {at}": "yes" for at in range(77)} | row for row in making.houses(100)]
    making.register(api, name, rows, keep=list(rows[0])[:77])
    making.train(api, name, black_box={"algorithm": "linear"}, policy={"min_confidence": 1.0})
    making.predict(api, name, rows[0] | {"area": 101.25})
    page = open_console()
    begin_reviewing(page, name)
    expect(page.locator("[data-name]")).to_have_count(80)
    expect(page.locator("tr[data-name=area] mark").first).to_be_in_viewport()
    page.locator("[data-name]").last.scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Confirm")).to_be_in_viewport()
    page.keyboard.press("/")
    page.keyboard.type("same 76")
    expect(page.locator("[data-name]:visible")).to_have_count(1)


def test_markup_stays_text_and_every_page_fits_a_phone(api, open_console, make_key, name):
    target, job = f"t{MARKUP}", f"j{MARKUP}"
    rows = [
        {"id": f"{at}{MARKUP}", "debt": row["debt"], job: row["job"] + MARKUP, target: row["repaid"] + MARKUP}
        for at, row in enumerate(making.loans(200))
    ]
    making.register(api, name, rows, target=target, id_column="id")
    making.train(api, name, black_box={"algorithm": "linear"}, policy={"min_confidence": 1.0})
    made = [making.predict(api, name, row, reference=MARKUP)["id"] for row in rows[:2]]
    ok(
        api.post(
            f"/v1/reviews/{made[0]}/verdict", json={"verdict": "confirm", "comment": f"</textarea>{MARKUP}"}
        )
    )
    ok(api.post(f"/v1/predictions/{made[0]}/outcome", json={"solution": rows[0][target]}))
    ok(api.post(f"/v1/case-bases/{name}/health"))
    until(lambda: ok(api.get(f"/v1/case-bases/{name}/health"))["result"])
    key = ok(api.post("/v1/keys", json={"name": MARKUP, "role": "admin"}))["key"]

    page = open_console(key, viewport=PHONE, color_scheme="dark")
    page.goto("/case-bases")
    send(page, rows, "Upload")
    page.get_by_label("Column to predict").select_option(target)
    expect(page.locator(".badge.accent")).to_have_text("target")
    links = [page.url, "/", "/keys", "/review", "/train", f"/models/{name}", f"/predictions?model={name}"]
    links += [f"/review/{made[1]}?previous={made[0]}", f"/predictions/{made[0]}", f"/review/{made[0]}"]
    links += [f"/models/{name}/monitoring?segment={job}", f"/predictions?model={MARKUP}"]
    seen, showing = set(), 0
    for link in links:
        if (kind := re.sub(r"id=.*|prediction=.*", "", link)) in seen or kind.endswith("/export"):
            continue
        seen.add(kind)
        page.goto(link)
        assert page.locator(".planted, img[src=x]").count() == 0, link
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], link
        showing += MARKUP in page.locator("main").text_content()
        found = page.locator("main a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
        links += [href for href in found if name in href and href.startswith("/")]
    assert len(seen) >= 24 and showing >= 15
