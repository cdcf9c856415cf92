"""Reading and working the HTML report in a browser."""

from playwright.sync_api import expect

OPEN_EVERYTHING = """async () => {
  for (let closed; (closed = document.querySelectorAll("details:not([open])")).length; ) {
    await Promise.all([...closed].map((each) => new Promise((done) => { each.ontoggle = done; each.open = true; })));
  }
}"""


def titles(page):
    return page.locator(".case .title > .clip").all_text_contents()


def open_case(page, title):
    element = page.locator(".case", has_text=title).first
    element.locator("summary").first.click()
    expect(element.locator(".detail")).to_be_visible()
    return element


def cells(table):
    return table.locator("tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((c) => c.textContent))"
    )


def choose(page, **filters):
    for name, value in filters.items():
        control = page.locator(f"#filters [name={name}]")
        control.fill(value) if name in ("q", "param") else control.select_option(value)
