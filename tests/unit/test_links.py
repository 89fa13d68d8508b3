"""Every pointer into the manual leads somewhere: its own links, those in messages, and the alerts' runbooks."""

import re

from lab.host import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md")]


def exists(folder, link):
    name, _hash, anchor = link.partition("#")
    path = folder / name
    if not (path.is_file() and anchor):
        return path.is_file()
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    return anchor in anchors or f'<a id="{anchor}">' in path.read_text()


def test_the_manuals_links():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([\w./#-]+)\)", page.read_text())]
    assert len(links) > 100
    assert [
        (page.name, link) for page, link in links if not exists(page.parent, page.name * link.startswith("#") + link)
    ] == []


def test_the_pages_that_the_code_names():
    texts = (path.read_text() for path in (*ROOT.glob("plugins/**/*.py"), *ROOT.glob("roles/**/*.yml")))
    named = {name for text in texts for name in re.findall(r"docs/[\w/.-]+\w", text)}
    assert named
    assert [name for name in named if not exists(ROOT, name)] == []


def test_every_alert_has_a_runbook():
    rules = (ROOT / "docs/alerts.yml").read_text().replace("{{ $labels.code }}", "workload_on_cpu")
    runbooks = re.findall(r"runbook_url: .*?\}\}/(.*)'", rules)
    assert len(runbooks) == rules.count("- alert: ")
    assert [link for link in runbooks if not exists(ROOT / "docs", link)] == []
