"""A trace's page, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import funcvm

CLOSURES = (Path(__file__).parents[2] / "examples" / "closures.py").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A laptop's window, in which an error or a request for anything fails the test."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 680}, offline=True), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def show(page, tmp_path):
    def show(*arguments, **options):
        trace = funcvm.trace(*arguments, **options)
        trace.save(tmp_path / "trace.html")
        page.goto((tmp_path / "trace.html").as_uri())
        return trace

    return show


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


def test_a_step_shows_source_bytecode_and_frames(page, show):
    show(CLOSURES)
    go_to(page, "BINARY_OP *")
    assert words(page, "#source mark") == ["step * times"]
    assert words(page, "#bytecode .current code") == ["BINARY_OP *"]
    assert words(page, "#meaning") == ["Pop two values, apply an operator, and push the result."]
    assert len(words(page, ".frame")) == 2
    assert words(page, ".frame.current .group") == [
        "fast locals times 1",
        "cells count free cell B step free cell A",
        "value stack 10 5 1",
    ]


def test_marks_count_characters_and_span_lines(page, show):
    show("x = 'é😀' + str(len(\n    'ü'))")
    go_to(page, "CALL")
    assert words(page, "#source mark") == ["len(", "'ü')"]


def test_closures_share_a_cell_and_name_their_call(page, show):
    show("def make(n):\n return [lambda: n, lambda k=1: n]\na, b = make(1), make(2)")
    page.keyboard.press("End")
    assert words(page, "#cells .card") == ["A n 1 from call 1", "B n 2 from call 2"]
    makers = ["made by call 1: make(n=1)"] * 2 + ["made by call 2: make(n=2)"] * 2
    assert words(page, ".function .maker") == makers
    assert words(page, ".function .group").count("__defaults__ k 1") == 2
    page.set_viewport_size({"width": 1366, "height": 1200})
    page.wait_for_function("() => document.querySelectorAll('.arrow').length === 4")
    for cell in page.locator("#cells .card").all():
        arrows = page.locator(f'.arrow[data-to="{cell.get_attribute("data-row")}"]')
        assert arrows.count() == 2
    page.locator(".function .maker a").last.click()
    assert words(page, "#remark") == ["make(n=2) starts."]


def test_a_closure_is_recognised_when_it_comes_back(page, show):
    show("""
        import queue
        def make(n): return lambda: n
        hidden = queue.SimpleQueue()
        for n in 1, 2: hidden.put(make(n))
        f = hidden.get()
    """)
    page.keyboard.press("End")
    assert words(page, ".function .maker") == ["made by call 1: make(n=1)"]


def test_binding(page, show):
    show("def f(a, b=2, *c, d=4): pass\nf(1, d=5)\nf(b=0)")
    go_to(page, "This calls f(a=1")
    assert words(page, "#binding tr")[1:] == [
        "a 1 position 0",
        "b 2 default: __defaults__[0]",
        "*c () collected",
        "d 5 keyword",
    ]
    go_to(page, "This raises TypeError")
    assert words(page, "#binding .error") == [
        "a unfilled",
        "TypeError: f() missing 1 required positional argument: 'a'",
    ]


def test_generators_and_callbacks(page, show):
    show("""
        def count(n):
            while True:
                yield n
                n += 1
        numbers = zip(count(7))
        next(numbers)
        sorted([3], key=lambda v: -v)
    """)
    go_to(page, "UNARY_NEGATIVE")
    assert words(page, ".frame.current .callback") == ["called back by the host"]
    assert words(page, "#binding tr")[1:] == ["v 3 position 0"]
    assert words(page, ".generator .state") == ["call 1, suspended at line 3"]
    assert words(page, ".generator .entry") == ["n 7"]


def test_output_and_exceptions_come_and_go(page, show):
    show("print('one')\ntry: 1 / 0\nexcept ZeroDivisionError: print('two')\n{}['k']")
    go_to(page, "This raises ZeroDivisionError")
    assert words(page, "#output span") == ["one"]
    page.keyboard.press("End")
    expected = ["one", "ZeroDivisionError: division by zero", "two", "KeyError: 'k'"]
    assert words(page, "#output span") == expected
    assert "raised KeyError: 'k'" in page.inner_text("#now")
    page.keyboard.press("Home")
    assert words(page, "#output span") == []


def test_moves(page, show):
    show("def f():\n    a = 1\n    return a\nf()\nb = 2")

    def visit(key, count, selector):
        return [page.keyboard.press(key) or words(page, selector)[0] for _ in range(count)]

    line = "#source .current .number"
    assert visit("ArrowDown", 7, line) == ["1", "4", "1", "2", "3", "4", "5"]
    assert visit("ArrowUp", 2, line) == ["4", "3"]
    page.click("#first")
    assert visit("PageDown", 2, "#remark") == ["f() starts.", "f returns 1."]
    assert visit("Shift+ArrowLeft", 1, "#remark") == ["f() starts."]
    page.locator("#slider").fill("2")
    assert visit("ArrowRight", 1, "#counter") + visit("ArrowLeft", 1, "#counter") == [
        "Step 4 of 16",
        "Step 3 of 16",
    ]


def test_going_back_shows_what_going_forward_did(page, show):
    trace = show(CLOSURES + "class C: x = [i for i in 'ab']\nd = {1: C()}\nd[2] = d\ndel d[1]")
    walk = """button => Array.from({ length: +document.querySelector("#slider").max + 1 }, () => {
        const seen = [...document.querySelectorAll("#now, section")].map((one) => one.textContent);
        document.querySelector(button).click();
        return seen;
    })"""
    forward = page.evaluate(walk, "#next-instruction")
    assert len(forward) == trace.steps + 1
    assert page.evaluate(walk, "#previous-instruction") == forward[::-1]


def test_text_stays_text(page, show):
    markup = "</script><!--<script><img src=x onerror=console.log(1)>"
    show(
        f"x = {markup!r}  # {markup}\nprint(x)\nglobals()[x] = type(x, (), {{}})\nraise OSError(x)"
    )
    page.keyboard.press("End")
    assert page.locator("img").count() == 0
    for part in ("#source", "#output", "#frames", "#now"):
        assert markup in page.inner_text(part)


def test_a_long_trace(page, show):
    source = "#\n" * 2000 + "def f(n): return f(n - 1) if n else print(n)\nwhile True: f(300)"
    show(source, max_steps=50_000)
    assert "stopped at the limit of 50,000 steps" in page.inner_text("#limit")
    for step in (49_999, 2_000, 31_000):
        page.locator("#slider").fill(str(step))
        assert words(page, "#counter") == [f"Step {step + 1:,} of 50,000"]
        assert words(page, "#source .current .number") == ["2001"]
        # What makes scrubbing smooth is that the document stays small.
        assert page.locator("*").count() < 3000


def test_a_run_with_no_steps(page, show):
    show(len, "abc")
    page.keyboard.press("ArrowDown")
    assert "returned 3 after 0 steps" in page.inner_text("#now")


@pytest.mark.parametrize("width", [1366, 900])
def test_it_fits_the_window_and_follows_the_theme(page, show, width):
    page.set_viewport_size({"width": width, "height": 680})
    show(CLOSURES)
    size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert page.evaluate(size) == [width, 680]
    redness = {}
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        redness[theme] = int(colour.removeprefix("rgb(").split(",")[0])
    assert redness["dark"] < 60 < 200 < redness["light"]


def test_two_traces_in_a_notebook(page):
    page.set_content("".join(funcvm.trace(f"print({n})")._repr_html_() for n in (1, 2)))
    first, second = (page.frame_locator("iframe").nth(index) for index in (0, 1))
    second.locator("#last").click()
    assert [one.locator("#output").inner_text() for one in (first, second)] == ["", "2\n"]
