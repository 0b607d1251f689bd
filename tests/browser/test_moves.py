"""Getting around in a trace: keys, clicks, the call tree and the address."""

from reading import go_to, line, step, words

FACTORIAL = """\
def factorial(n):
    if n < 2:
        return 1
    smaller = factorial(n - 1)
    return n * smaller
def unused():
    return 0
a = factorial(3)
b = factorial(2)
"""


def row(page, pane, number):
    return page.locator(f"#{pane} .line").nth(number - 1)


def place(page):
    return line(page), page.inner_text("#tree .current .callee")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_keys(page, show):
    show("def f():\n    a = 1\n    return a\nf()\nb = 2")

    def visit(key, count, selector):
        return [page.keyboard.press(key) or words(page, selector)[0] for _ in range(count)]

    number = "#source .current .number"
    assert visit("ArrowDown", 7, number) == ["1", "4", "1", "2", "3", "4", "5"]
    assert visit("ArrowUp", 2, number) == ["4", "3"]
    page.click("#first")
    assert visit("PageDown", 2, "#remark") == ["f() starts.", "f returns 1."]
    assert visit("Shift+ArrowLeft", 1, "#remark") == ["f() starts."]
    page.locator("#slider").fill("2")
    assert [press(page, key) or step(page) for key in ("ArrowRight", "ArrowLeft")] == ["4", "3"]


def test_a_line_leads_to_its_next_run(page, show):
    show(FACTORIAL)
    visits = [row(page, "source", 4).click() or place(page)[1] for _ in range(4)]
    assert visits == [f"factorial(n={n})" for n in (3, 2, 2, 3)]
    row(page, "source", 3).click(modifiers=["Shift"])
    assert (place(page), words(page, ".frame a")[-1]) == ((3, "factorial(n=1)"), "call 5")
    row(page, "source", 7).click(force=True)
    assert line(page) == 3
    page.locator("#bytecode .line", has_text="BINARY_OP *").click()
    assert place(page) == (5, "factorial(n=2)")
    press(page, "ArrowUp ArrowUp")
    assert line(page) == 4


def test_over_and_out(page, show):
    show(FACTORIAL)
    assert [press(page, "o") or line(page) for _ in range(4)] == [1, 6, 8, 9]
    press(page, "Home")
    row(page, "source", 3).click()
    page.click("#out")
    assert place(page) == (4, "factorial(n=2)")
    assert [page.click("#over") or place(page) for _ in range(2)] == [
        (5, "factorial(n=2)"),
        (4, "factorial(n=3)"),
    ]
    press(page, "Shift+U")
    assert words(page, "#remark") == ["This calls factorial(n=3), in a new frame."]


def test_frames_and_exceptions_lead_to_their_start(page, show):
    show("def f(n):\n return f(n - 1) if n else {}[n]\ntry: f(2)\nexcept KeyError: pass")
    press(page, "End")
    page.click("#output .exception")
    assert words(page, "#remark") == ["This raises KeyError: 0 It is caught in <module>."]
    page.locator(".frame h4", has_text="fast locals").nth(1).click()
    assert words(page, "#remark") == ["f(n=1) starts."]


def test_a_step_can_be_typed(page, show):
    show(FACTORIAL)
    typed = {"2 0": "20", "x": "20", "9 9 9": "end", "0": "1"}
    assert {keys: press(page, f"g {keys} Enter") or step(page) for keys in typed} == typed
    press(page, "ArrowRight")
    assert step(page) == "2"


def test_the_address_keeps_the_place(page, show):
    show(FACTORIAL)
    press(page, "ArrowRight ArrowRight ArrowRight")
    page.wait_for_url("**#step=4")
    page.reload()
    assert step(page) == "4"
    press(page, "g 3 0 Enter ArrowRight End")
    assert page.url.endswith("#step=end")
    assert [page.go_back() or step(page) for _ in range(2)] == ["31", "4"]
    page.go_forward()
    assert step(page) == "31"
    for name, expected in {"12": "12", "1e3": "1", "1000": "end"}.items():
        page.goto(f"{page.url.partition('#')[0]}#step={name}")
        assert step(page) == expected


def test_the_call_tree(page, show):
    show(FACTORIAL)
    calls = [f"factorial(n={n}) returns {result}" for n, result in [(3, 6), (2, 2), (1, 1)]]
    assert words(page, "#tree .line") == ["<module> ends", *calls, *calls[1:]]
    row(page, "tree", 3).locator(".result").click()
    assert words(page, "#remark") == ["factorial returns 2."]
    assert words(page, "#tree .waiting .callee") == ["<module>", "factorial(n=3)"]
    row(page, "tree", 2).locator(".fold").click()
    assert words(page, "#tree .line")[1:] == calls
    assert words(page, "#tree .current") == calls[:1]
    row(page, "tree", 4).locator(".callee").click()
    assert words(page, "#remark") == ["factorial(n=1) starts."]


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    raise AssertionError(f"Tab does not reach {selector}")


def test_the_keyboard_does_what_the_pointer_does(page, show):
    show(FACTORIAL)
    tab_to(page, "#source")
    press(page, "Home ArrowDown ArrowDown Enter")
    assert place(page) == (3, "factorial(n=1)")
    tab_to(page, "#tree")
    press(page, "ArrowLeft ArrowLeft")
    assert len(words(page, "#tree .line")) == 5
    press(page, "ArrowDown Shift+Enter")
    assert words(page, "#remark") == ["factorial returns 2."]
    tab_to(page, "#globals .reference")
    assert page.locator(".card.picked").count() == 1
    assert page.locator(".arrow").count() > 0
    tab_to(page, ".frame.current a")
    press(page, "Enter")
    assert words(page, "#remark") == ["factorial(n=2) starts."]
    press(page, "Escape ArrowDown")
    assert line(page) == 2


def test_a_long_trace(page, show):
    source = "#\n" * 2000 + "def f(n): return f(n - 1) if n else n\nf(300)\nwhile True: f(0)"
    show(source, max_steps=50_000)
    assert "stopped at the limit of 50,000 steps" in page.inner_text("#limit")
    for number in (49_999, 2_000, 31_000):
        page.locator("#slider").fill(str(number))
        assert step(page) == str(number + 1)
        assert page.locator("#source .current").is_visible()
        # What makes scrubbing smooth is that the document stays small.
        assert page.locator("*").count() < 3000
    go_to(page, "f(n=0) starts")
    assert words(page, "#tree .current") == ["f(n=0) returns 0"]
    page.evaluate("for (const pane of document.querySelectorAll('.listing')) pane.scrollTop = 0")
    page.locator("#tree .callee", has_text="f(n=300)").click()
    assert words(page, "#remark") == ["f(n=300) starts."]
