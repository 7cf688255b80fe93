"""Reading what a run leaves in a results folder."""

import json
import re
from html.parser import HTMLParser

DEFECT = "reconnect-by-score-only"
HOSTILE = """<img src=x onerror=alert(1)>"'$(touch${IFS}pwned);../../x"""


def allure_results(folder):
    results = [json.loads(path.read_text()) for path in folder.glob("*-result.json")]
    return sorted(results, key=lambda result: result["start"])


def attachments_of(result, folder):
    return {one["name"]: (folder / one["source"]).read_bytes() for one in result["attachments"]}


def labels_of(result, name):
    return [label["value"] for label in result["labels"] if label["name"] == name]


def categories_of(result, folder):
    """As Allure 2 would match them."""
    message = result.get("statusDetails", {}).get("message", "")
    return [
        category["name"]
        for category in json.loads((folder / "categories.json").read_text())
        if result["status"] in category["matchedStatuses"]
        and re.fullmatch(category["messageRegex"], message)
    ]


def write_hostile_scenario(folder):
    """It fails, and every name in it is an attack on a page, a shell or a path."""
    task = {"Name": HOSTILE.replace("/", "_"), "Driver": "raw_exec"}
    job = {"ID": HOSTILE.replace(" ", "/"), "TaskGroups": [{"Name": "</script>", "Tasks": [task]}]}
    scenario = {
        "title": HOSTILE,
        "source": "javascript:alert(1)//https://example.com",
        "jobs": {"web": {"spec": json.dumps(job)}},
        "steps": [
            {"submit": "web"},
            {"expect": {"runs": {"task": task["Name"]}, "count": 2, "within": "1s"}},
        ],
    }
    path = folder / f"-{HOSTILE.replace('/', '_')}.chaos.yaml"
    path.write_text(json.dumps(scenario))
    return path


class Page(HTMLParser):
    """A page as it is without its script."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.text = ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.text += data

    @property
    def links(self):
        return [attributes["href"] for tag, attributes in self.elements if tag == "a"]

    def details(self, style):
        """Of each bar with these classes."""
        return [
            attributes["title"]
            for _, attributes in self.elements
            if set(style.split()) <= set((attributes.get("class") or "").split())
            and "title" in attributes
        ]
