"""Opens paths of an origin in Chromium, and prints what each shows as a line of JSON.

The origin is the argument, and the paths are on standard input. chromedriver listens on port 9515.
"""

import json
import sys
import time
from typing import Any
from urllib.request import Request, urlopen

SHOWN = """
const article = document.querySelector(".entry-content");
if (!article || document.readyState != "complete") return null;
const pictures = [...article.querySelectorAll("img")];
pictures.forEach((own) => (own.loading = "eager"));
await Promise.allSettled([document.fonts.ready, ...pictures.map((own) => own.decode())]);
const { fontFamily, color, backgroundColor } = getComputedStyle(document.body);
return {
  text: document.title + document.body.innerText,
  pictures: pictures.map((own) => own.naturalHeight),
  style: [fontFamily, color, backgroundColor, article.offsetWidth, article.offsetHeight],
};
"""


def call(path: str, body: dict[str, Any], method: str = "POST") -> Any:
    """Sends one WebDriver command."""
    with urlopen(Request(f"http://127.0.0.1:9515/session{path}", json.dumps(body).encode(), method=method)) as answer:
        return json.load(answer)["value"]


def main(origin: str) -> None:
    """Lists also the requests for other origins, even those that a policy has blocked."""
    options = {"args": ["--headless", "--no-sandbox", "--window-size=1280,900"]}
    wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"performance": "ALL"}}
    session = "/" + call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
    for path in sys.stdin.read().split():
        call(f"{session}/url", {"url": origin + path})
        for _ in range(50):
            if shown := call(f"{session}/execute/sync", {"script": f"return (async () => {{{SHOWN}}})()", "args": []}):
                break
            time.sleep(0.1)
        events = (json.loads(line["message"])["message"] for line in call(f"{session}/se/log", {"type": "performance"}))
        urls = [own["params"]["request"]["url"] for own in events if own["method"] == "Network.requestWillBeSent"]
        elsewhere = [url for url in urls if url.startswith(("http", "ws")) and not url.startswith(origin + "/")]
        print(json.dumps({"path": path, "shown": shown, "elsewhere": elsewhere}))
    call(session, {}, "DELETE")


if __name__ == "__main__":
    main(sys.argv[1])
