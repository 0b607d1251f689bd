"""A trace's page fits a laptop, a notebook and a phone, and axe-core finds no fault with it."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from reading import CLOSURES, go_to

CROWDED = f"""\
{CLOSURES}
{"; ".join(f"global_{n} = [{n}]" for n in range(14))}
def items():
    yield "a string that is rather long, as the messages of programs often are"
def a_function_with_a_long_name(the_first_parameter, the_second_parameter=items()):
    {" = ".join(f"local_{n}" for n in range(24))} = next(the_second_parameter)
    global_13.append(local_0)
    try: global_0[1]
    except IndexError: a_function_with_a_long_name(1, misspelt_keyword_argument=2)
a_function_with_a_long_name(advance)
"""

# The elements whose contents are wider than they are, and the words that are broken over two lines.
CUT_OFF = """() => {
    const faults = [...document.querySelectorAll("#now, main :not(svg, path)")]
        .filter((part) => part.clientWidth && part.scrollWidth > part.clientWidth + 1)
        .map((part) => part.outerHTML.slice(0, 80));
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, index);
            range.setEnd(texts.currentNode, index + word.length);
            if (range.getClientRects().length > 1) faults.push(word);
        }
    }
    return faults;
}"""

# Each step at which a pane has something current or changed, and none of it in the window.
OUT_OF_VIEW = """() => steps.flatMap((_, step) => {
    show(step);
    const isInView = (part) => {
        const box = part.getBoundingClientRect();
        const pane = part.closest(".scrolls").getBoundingClientRect();
        return box.top > pane.top - 1 && box.bottom < Math.min(pane.bottom, innerHeight) + 1;
    };
    const kinds = ["#globals", "#frames", "#cells", "#objects"].map((pane) => `${pane} .changed`);
    return [...kinds, "#source .current", "#bytecode .current", "#tree .current"].filter((kind) => {
        const parts = [...document.querySelectorAll(kind)];
        return parts.length && !parts.some(isInView);
    }).map((kind) => `${step}: ${kind}`);
})"""


@pytest.mark.parametrize(
    ("width", "height", "theme"), [(1366, 650, "light"), (900, 720, "dark"), (390, 844, "light")]
)
def test_it_fits_and_is_accessible(page, show, width, height, theme):
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=theme)
    show(CROWDED)
    for text in ("It is caught", "The run raised"):
        go_to(page, text)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        if width == 390:
            assert page.evaluate(CUT_OFF) == []
        else:
            assert page.evaluate("document.documentElement.scrollHeight") == height
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


def test_the_help_is_accessible(page, show):
    show("while True: pass", max_steps=5)
    page.get_by_text("Help").press("Enter")
    assert page.is_visible("#help")
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_what_has_changed_is_in_view_on_a_laptop(page, show):
    show(CROWDED)
    assert page.evaluate(OUT_OF_VIEW) == []
