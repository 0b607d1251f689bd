"""What a trace's page shows and says."""

import pytest
from reading import CLOSURES, go_to, line, words

import funcvm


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


def test_a_failed_call_marks_the_argument_at_fault(page, show):
    show("def f(a, b): pass\nf(1, c=5)")
    page.keyboard.press("End")
    assert words(page, "#binding tr:not(.error)")[1:] == ["a 1 position 0", "b unfilled"]
    assert words(page, "#binding tr.error") == ["(unknown) 5 keyword 'c'"]


def remarks(page):
    """Every remark of the run."""
    return page.evaluate("""() => steps.map((_, step) => {
        show(step);
        return document.querySelector("#remark").innerText;
    }).filter(Boolean)""")


def test_a_generator_is_made_and_then_starts(page, show):
    show("import json\ndef count(n): yield n\nfor _ in count(7): json.dumps(0)")
    assert remarks(page)[2:] == [
        "This calls count(n=7), which only makes a generator.",
        "count(n=7) makes a generator. Its body has not started yet.",
        "This starts the generator count.",
        "The generator count(n=7) starts.",
        "count yields 7.",
        "_ becomes 7.",
        "<host function dumps> runs in CPython, so its steps are not shown.",
        "This resumes the generator count.",
        "count goes on from where it was suspended.",
        "count ends.",
    ]


def test_output_and_exceptions_come_and_go(page, show):
    show("print('one')\ntry: 1 / 0\nexcept ZeroDivisionError: print('two')\n{}['k']")
    go_to(page, "This raises ZeroDivisionError")
    assert words(page, "#output > *") == ["one"]
    page.keyboard.press("End")
    expected = [
        "one",
        "caught ZeroDivisionError: division by zero",
        "two",
        "uncaught KeyError: 'k'",
    ]
    assert words(page, "#output > *") == expected
    assert "raised KeyError: 'k'" in page.inner_text("#now")
    page.keyboard.press("Home")
    assert words(page, "#output > *") == []


def test_only_a_crash_looks_like_one(page, show):
    show("""
        class Empty:
            def __iter__(self): return self
            def __next__(self): raise StopIteration
        for _ in Empty(): pass
        try: {}[0]
        except KeyError: raise SystemExit(0)
    """)
    for fate in (
        "It ends the loop.",
        "It is caught in <module>.",
        "It asks Python to exit.",
        "End",
    ):
        go_to(page, fate)
        assert page.locator(".fatal, .error").count() == 0
    assert "exited with status 0" in page.inner_text("#now")
    assert words(page, "#output > *") == ["caught KeyError: 0", "exit SystemExit: 0"]


@pytest.mark.parametrize("failing", ["n + None", "max('ab', key=lambda _: None)"])
def test_a_crash_ends_at_its_line_with_its_frames(page, show, failing):
    show(f"def f(n):\n return {failing}\ntry:\n f(3)\nfinally:\n done = True")
    page.keyboard.press("End")
    assert words(page, "#now.fatal #remark") == ["TypeError was raised in f, at line 2."]
    assert (line(page), words(page, "#source mark")) == (2, [failing])
    assert words(page, ".frame h3 small") == ["call 0, line 4", "call 1, line 2"]
    assert words(page, ".frame.current .entry") == ["n 3"]
    assert words(page, "#tree .current .callee") == ["f(n=3)"]
    assert "done True" in words(page, "#globals .entry")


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
    for part in ("#source", "#tree", "#output", "#globals", "#now"):
        assert markup in page.inner_text(part)


def test_a_run_with_no_steps(page, show):
    show(len, "abc")
    page.keyboard.press("ArrowDown")
    assert "returned 3 after 0 steps" in page.inner_text("#now")


def test_it_follows_the_theme(page, show):
    show(CLOSURES)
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
