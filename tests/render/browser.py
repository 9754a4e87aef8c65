"""Uses the attention page in headless Chromium. The arguments are the program that prints the sample page, and heed."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from chromium import Chromium, find_chromium

SKIPPED = 77
TESTS = Path(__file__).parents[1]
MODELS = {
    "gpt2": ["--model", str(TESTS / "analysis/data/gpt2"), "When Mary and Jo went to the 猫 store"],
    "bert": ["--model", str(TESTS / "analysis/data/bert"), "Mary thanked [MASK].", "--pair", "She went."],
    "t5": ["--model", str(TESTS / "store/data/t5"), "a dog and a cat", "--target", "the cat", "--prefix", "to do:"],
}


def heed(*words: str) -> Any:
    return json.loads(subprocess.check_output([sys.argv[2], *words, "--format=json"]))


class PageTest(unittest.TestCase):
    browser: Chromium
    page: Path

    def setUp(self) -> None:
        self.prefer("light")
        self.browser.open(self.page)

    def open_model(self, name: str, *options: str) -> None:
        self.page = self.page.with_name(f"{name}.html")
        subprocess.run([sys.argv[2], "attend", *MODELS[name], *options, "--output", self.page], check=True)
        self.browser.open(self.page)

    def click(self, selector: str) -> None:
        self.browser.evaluate(f"document.querySelector({selector!r}).click()")

    def tearDown(self) -> None:
        """Whatever a test did, the page asked for nothing, had no request blocked, and threw nothing."""
        self.assertEqual(self.requests(), [self.page.as_uri()])
        self.assertEqual(
            [log for log in self.browser.reported("Log.entryAdded") if log["entry"]["level"] == "error"], []
        )
        self.assertEqual(self.browser.reported("Runtime.exceptionThrown"), [])

    def requests(self) -> list[str]:
        self.browser.evaluate("new Promise(requestAnimationFrame)")
        urls = [sent["request"]["url"] for sent in self.browser.reported("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith(("data:", "blob:"))]

    def prefer(self, scheme: str) -> None:
        self.browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def text(self, selector: str) -> str:
        shown: str = self.browser.evaluate(f"document.querySelector({selector!r}).textContent")
        return shown.replace("\u2068", "").replace("\u2069", "")

    def count(self, selector: str) -> int:
        return int(self.browser.evaluate(f"document.querySelectorAll({selector!r}).length"))

    def tab_to(self, selector: str) -> None:
        for _ in range(30):
            self.browser.press("Tab")
            if self.browser.evaluate(f"document.activeElement.matches({selector!r})"):
                return
        self.fail(f"Tab does not reach {selector}")

    def brightness(self, x: int, y: int) -> int:
        pixel = f"document.querySelector('#detail canvas').getContext('2d').getImageData({x}, {y}, 1, 1).data"
        return int(self.browser.evaluate(f"{pixel}[1]"))

    def test_opens_at_the_most_telling_cross_attention(self) -> None:
        self.assertEqual(self.text("#title"), "Cross-attention, layer 1, head 0")
        self.assertEqual(self.text("#target"), "ein kleiner Hund")
        self.assertEqual(self.count("#overview button"), 2 * 3)

    def test_hovering_gives_the_value(self) -> None:
        self.browser.hover("#detail canvas", 1.5 / 4, 1.5 / 5)
        self.assertEqual(self.text("#tip"), f"klein → small: {40 / 43:.3f}")

    def test_the_keyboard_reaches_everything(self) -> None:
        self.tab_to("[name=kind]")
        self.browser.press("ArrowLeft", "ArrowLeft")
        self.tab_to("#overview button")
        self.browser.press("ArrowUp", "ArrowRight")
        self.assertEqual(self.text("#title"), "Encoder self-attention, layer 0, head 1")
        self.tab_to("#detail")
        self.browser.press("ArrowDown", "ArrowRight", "ArrowRight")
        self.assertEqual(self.text("#readout"), f"small → dog: {20 / 23:.3f}")

    def test_the_line_view_follows_a_token_from_either_side(self) -> None:
        self.tab_to("[name=view]")
        self.browser.press("ArrowRight")
        self.tab_to("#detail")
        self.browser.press("ArrowDown")
        self.assertRegex(self.text("#readout"), f"^klein → small {40 / 43:.3f}, ")
        self.browser.press("ArrowRight", "ArrowDown")
        self.assertRegex(self.text("#readout"), f"^dog ← ·er {40 / 43:.3f}, ")

    def test_weight_is_dark_on_light_and_light_on_dark(self) -> None:
        self.assertLess(self.brightness(0, 0) + 100, self.brightness(1, 0))
        self.tab_to("#dark")
        self.browser.press(" ")
        self.assertGreater(self.brightness(0, 0), self.brightness(1, 0) + 100)
        self.prefer("dark")
        self.browser.open(self.page)
        self.assertEqual(self.count("html.dark"), 1)

    def test_markup_in_the_text_stays_text(self) -> None:
        self.tab_to("#sentence")
        self.browser.press("ArrowDown")
        markup = "</script><script>window.ran=1</script> <img/src=x/onerror=window.ran=1> <!-- &amp; \\x1b[31m"
        self.assertEqual(self.text("#source"), markup)
        self.assertIn("</script><script>", self.text("#detail"))
        self.assertEqual(self.count("img"), 0)
        self.assertIsNone(self.browser.evaluate("window.ran"))

    def test_200_tokens_of_a_base_model(self) -> None:
        self.tab_to("#sentence")
        self.browser.press("End")
        self.assertEqual(self.count("#overview button"), 6 * 9)
        self.assertEqual(self.count("#detail .labels > div"), 2 * 200)
        self.tab_to("[name=kind]")
        for title in ["Encoder", "Decoder", "Cross"]:
            self.browser.press("ArrowRight")
            self.assertRegex(self.text("#title"), f"^{title}.*layer 5, head 0")
        self.click("#fit")
        self.tab_to("#detail")
        self.browser.press("End")
        self.assertEqual(self.text("#readout"), f"t0 → </s>: {1 / 319:.3f}")
        self.assertGreater(self.browser.evaluate("document.querySelector('#detail').scrollLeft"), 1000)
        self.click("#fit")
        self.browser.hover("#detail canvas", 100.5 / 200, 100.5 / 200)
        self.assertRegex(self.text("#tip"), r"^t(99|100) → s(99|100): ")
        self.click("#fit")
        self.click("[value=lines]")
        self.browser.hover(".lines .labels > :nth-child(4)")
        self.assertEqual(self.text("#tip"), f"t3 → s3 {120 / 319:.3f}")

    def test_everything_fits_1280_by_720(self) -> None:
        cut_off = """["html", "#detail", "#overview"].filter((name) => {
            const part = document.querySelector(name);
            return part.scrollHeight > part.clientHeight || part.scrollWidth > part.clientWidth;
        })"""
        self.tab_to("#sentence")
        self.browser.press("End")
        self.assertEqual(self.browser.evaluate(cut_off), [])
        for name in MODELS:
            self.open_model(name)
            self.assertEqual(self.browser.evaluate(cut_off), [])

    def test_the_switches_give_what_the_options_give(self) -> None:
        for name in MODELS:
            self.open_model(name)
            self.browser.evaluate("byId('special').checked = true")
            for switch, options in [
                ("[value=norm]", ["--weights=norm"]),
                ("#words", ["--weights=norm", "--words"]),
                ("[value=rollout]", ["--weights=rollout", "--words"]),
                ("#special", ["--weights=rollout", "--words", "--hide-special"]),
            ]:
                self.click(switch)
                maps = heed("attend", *MODELS[name], *options)
                for kind in maps.keys() & {"encoder", "decoder", "cross"}:
                    self.click(f"[value={kind}]")
                    expected = [value for row in maps[kind][1][1] for value in row]
                    shown = self.browser.evaluate("[...mapOf(stack, 1, 1).values].map((value) => Math.max(value, 0))")
                    self.assertLess(max(abs(a - b) for a, b in zip(shown, expected, strict=True)), 1e-3)

    def test_a_prefix_starts_hidden(self) -> None:
        self.open_model("t5")
        self.assertNotIn("todo", self.text("#detail"))
        self.click("#special")
        self.assertIn("todo", self.text("#detail"))

    def test_the_search_finds_the_head_that_the_command_finds(self) -> None:
        link = ["--from=went", "--to=Mary"]
        best = heed("attend", *MODELS["gpt2"], *link)["heads"][0]
        self.open_model("gpt2")
        for select, word in [("from", "went"), ("to", "Mary")]:
            self.browser.evaluate(f"""byId("{select}").selectedIndex =
                [...byId("{select}").options].findIndex(({{ text }}) => text.includes("{word}"));
                byId("{select}").onchange()""")
        for _ in range(2):
            self.assertEqual(self.text("#ranking button"), "L{layer} H{head}: {weight:.2f}".format(**best))
            self.assertEqual(self.text("#title"), "Self-attention, layer {layer}, head {head}".format(**best))
            self.open_model("gpt2", *link)

    def test_predictions_are_shown(self) -> None:
        best = heed("predict", *MODELS["bert"])["predictions"][0]["top"][0]
        self.open_model("bert")
        self.assertIn(f'Mask 1"{best["text"]}"', self.text("#predictions"))

    def test_gradients_have_one_map(self) -> None:
        self.open_model("gpt2", "--weights=gradient")
        self.assertEqual(self.text("#title"), "Gradient × input")
        self.assertEqual(self.count("#all[hidden]"), 1)

    def test_gradients_keep_their_sign(self) -> None:
        self.open_model("bert", "--weights=gradient")
        (row,) = heed("attend", *MODELS["bert"], "--weights=gradient")["gradient"]
        self.assertLess(min(row), 0)
        for shown, value in zip(self.browser.evaluate("[...mapOf(stack, 0, 0).values]"), row, strict=True):
            self.assertAlmostEqual(shown, value / sum(map(abs, row)), 3)

    def test_a_masked_cell_is_told_from_a_weight_of_zero(self) -> None:
        self.open_model("gpt2")
        self.browser.hover("#detail canvas", 0.99, 0.01)
        self.assertRegex(self.text("#readout"), ": masked$")
        self.browser.hover("#detail canvas", 0.01, 0.99)
        self.assertRegex(self.text("#readout"), r": 0\.\d+$")

    def test_a_head_of_the_circuit_shows_its_attention(self) -> None:
        self.page = self.page.with_name("circuit.html")
        words = ["circuit", *MODELS["t5"][:3], "--against=a cat and a dog", "--answer=id:5", "--edges=100"]
        subprocess.run([sys.argv[2], *words, "--output", self.page], check=True)
        self.browser.open(self.page)
        heads = heed(*words)["heads"]
        self.assertEqual(self.count("#graph .head"), len(heads))
        self.assertEqual({head["kind"] for head in heads}, {"encoder", "decoder", "cross"})
        for head in heads:
            node = "[id='{kind}:{layer}:{head}']".format(**head)
            self.browser.evaluate(f"document.querySelector({node!r}).dispatchEvent(new MouseEvent('click'))")
            self.assertRegex(self.text("#title").lower(), "{kind}.*layer {layer}, head {head}".format(**head))
            self.assertEqual(self.count(f"{node}[aria-pressed=true]"), 1)
        self.tab_to("[id='encoder:0:0']")
        self.browser.press("Enter")
        self.assertEqual(self.text("#title"), "Encoder self-attention, layer 0, head 0")
        self.click("[name=panel][value=all]")
        self.assertEqual(self.count("#circuit[hidden], #all:not([hidden])"), 2)

    def test_the_link_restores_the_view(self) -> None:
        for selector in ["[value=decoder]", "[value=norm]", "#words", "#dark", "[value=lines]", "#overview button"]:
            self.click(selector)
        state = "[document.body.innerText, document.documentElement.className, byId('link').hash]"
        before = self.browser.evaluate(state)
        self.open_model("gpt2")
        self.page = PageTest.page
        self.browser.open(self.page, before[2])
        self.assertEqual(self.browser.evaluate(state), before)
        self.assertEqual(self.text("#title"), "Decoder self-attention, layer 0, head 0")

    def test_the_figure_is_saved_with_its_text_as_text(self) -> None:
        self.browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(self.page.parent))
        self.tab_to("#sentence")
        self.browser.press("ArrowDown")
        self.click("#save")
        file = self.page.with_name("attention.svg")
        deadline = time.monotonic() + 60
        while not (file.exists() and file.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.1)
        figure = ElementTree.parse(file).getroot()
        self.assertIn("</script><script>", "".join(figure.itertext()))
        self.assertEqual({node.tag.split("}")[1] for node in figure.iter()}, {"svg", "g", "rect", "text"})

    def test_a_request_would_be_noticed(self) -> None:
        other = self.page.with_name("other.html")
        other.write_text('<img src="picture.png">')
        self.browser.open(other)
        self.assertIn(other.with_name("picture.png").as_uri(), self.requests())
        self.browser.open(self.page)


def main() -> int:
    program = find_chromium()
    if program is None:
        print("Chromium is not installed")
        return 1 if os.environ.get("CI") == "true" else SKIPPED
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        PageTest.page = Path(folder) / "page.html"
        PageTest.page.write_bytes(subprocess.check_output([sys.argv[1]]))
        PageTest.browser = Chromium(program, Path(folder) / "profile")
        try:
            return 0 if unittest.main(argv=sys.argv[:1], exit=False).result.wasSuccessful() else 1
        finally:
            PageTest.browser.close()


if __name__ == "__main__":
    sys.exit(main())
