"""Reading a trace's page, and finding a step in it."""

from pathlib import Path

CLOSURES = (Path(__file__).parents[2] / "examples" / "closures.py").read_text(encoding="utf-8")


def words(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def go_to(page, text):
    """Steps on until the narration has this text."""
    page.evaluate(
        """text => {
            const [now, slider] = ["#now", "#slider"].map((id) => document.querySelector(id));
            while (!now.innerText.includes(text)) {
                if (slider.value === slider.max) throw new Error(`no step says ${text}`);
                document.querySelector("#next-instruction").click();
            }
        }""",
        text,
    )


def line(page):
    return int(page.inner_text("#source .current .number"))


def step(page):
    return page.input_value("#step")
