"""Run by Label Studio's Python: works on a batch in Chromium, and prints what the page showed.

It submits the suggestions of two tasks, skips a third, and leaves the rest unopened.
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

url, user, password, batch, export = sys.argv[1:]
config = Path(batch).with_suffix(".config.xml").read_text("utf-8")


def stay_local(route):
    """Its pages name other hosts, and /heidi-tips has the server itself fetch from one."""
    is_local = route.request.url.startswith(url + "/") and "heidi-tips" not in route.request.url
    route.continue_() if is_local else route.abort()


def api(method, path, data=None):
    response = page.request.fetch(f"{url}/api/{path}", method=method, data=data, timeout=0)
    assert response.ok, response.text()
    return response.json()


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
    )
    page = browser.new_page(viewport={"width": 1280, "height": 600}, service_workers="block")
    page.set_default_timeout(300_000)
    page.route("**/*", stay_local)
    page.request.get(f"{url}/user/login/", timeout=0)
    token = next(c["value"] for c in page.context.cookies() if c["name"] == "csrftoken")
    login = {"email": user, "password": password, "csrfmiddlewaretoken": token}
    page.request.post(f"{url}/user/login/", form=login, max_redirects=0, timeout=0)

    if api("GET", "projects/")["count"]:
        api("PATCH", "projects/1/", {"label_config": config})
    else:
        api("POST", "projects/", {"title": "slotmix", "label_config": config})
    api("POST", "projects/1/import", json.loads(Path(batch).read_bytes()))

    shown, text = [], page.locator(".lsf-htx-richtext")
    page.goto(f"{url}/projects/1/data?labeling=1")
    for button in ("Submit", "Submit", "Skip"):
        spans = page.locator(".htx-highlight")
        spans.first.wait_for()
        shown.append([text.inner_text(), spans.all_inner_texts()])
        page.screenshot(path=Path(batch).with_suffix(f".{len(shown)}.png"))
        page.locator(f"button:text-is('{button}'), button:has(:text-is('{button}'))").first.click()
        text.filter(has_not_text=shown[-1][0]).wait_for()

    tasks = api("GET", "projects/1/export?exportType=JSON&download_all_tasks=true")
    Path(export).write_text(json.dumps(tasks), "utf-8")
    print(json.dumps(shown))
