"""What `funcvm trace` leaves behind when it stops a program, and how it reads the program."""

import bz2
import gzip
import lzma
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import funcvm

STOPPED = 124

# It is stopped under a builtin whose file is on the value stack alone.
WRITER = """\
import bz2, codecs, csv, gc, gzip, io, logging.handlers, lzma, sys, tarfile, threading, zipfile

def in_thread():
    with open("thread", "w") as file:
        file.write("in a thread")
        written.set()
        threading.Event().wait()

def lines():
    yield "on the stack"
    while True: pass

def main():
    local = open("local", "w")
    local.write("in a local")
    cycle = [open("cycle", "w")]
    cycle.append(cycle)
    cycle[0].write("in a cycle")
    open("stack", "w").writelines(lines())

text = open("text", "w", encoding="utf-16")
text.write("é")
gc.freeze()
binary = open("binary", "w+b")
binary.write(b"bytes")
csv.writer(table := open("csv", "w", newline="")).writerow([1, "a,b"])
(coded := codecs.getwriter("latin-1")(open("coded", "wb"))).write("é")
packers = [module.open(module.__name__ + ".out", "wt") for module in (gzip, bz2, lzma)]
for packer in packers:
    packer.write("packed")
borrower = gzip.GzipFile(fileobj=open("borrowed", "wb"), mode="wb")
borrower.write(b"borrowed")
archive = zipfile.ZipFile("zip", "w", zipfile.ZIP_DEFLATED)
(member := io.TextIOWrapper(archive.open("member", "w"))).write("zipped")
(tape := tarfile.open("tar", "w|gz")).addfile(tarfile.TarInfo("entry"))
logging.root.addHandler(logging.handlers.MemoryHandler(9, target=logging.FileHandler("log")))
logging.warning("logged %d", 1)
reader, closed = open(__file__), open("closed", "w")
closed.close()
written = threading.Event()
threading.Thread(target=in_thread, daemon=True).start()
written.wait()
print("printed")
sys.stdout = open("redirected", "w")
print("redirected")
main()
"""


def tar_names(path):
    with tarfile.open(path) as archive:
        return archive.getnames()


WRITTEN = {
    "text": (Path.read_bytes, "é".encode("utf-16")),
    "binary": (Path.read_bytes, b"bytes"),
    "csv": (Path.read_bytes, b'1,"a,b"\r\n'),
    "coded": (Path.read_bytes, b"\xe9"),
    "thread": (Path.read_text, "in a thread"),
    "local": (Path.read_text, "in a local"),
    "cycle": (Path.read_text, "in a cycle"),
    "stack": (Path.read_text, "on the stack"),
    "redirected": (Path.read_text, "redirected\n"),
    "log": (Path.read_text, "logged 1\n"),
    "gzip.out": (lambda path: gzip.decompress(path.read_bytes()), b"packed"),
    "bz2.out": (lambda path: bz2.decompress(path.read_bytes()), b"packed"),
    "lzma.out": (lambda path: lzma.decompress(path.read_bytes()), b"packed"),
    "borrowed": (lambda path: gzip.decompress(path.read_bytes()), b"borrowed"),
    "zip": (lambda path: zipfile.Path(path, "member").read_text(), "zipped"),
    "tar": (tar_names, ["entry"]),
}


@pytest.fixture
def stop(write, command):
    """Traces a program that is followed by an endless loop."""

    def stop(source, *options):
        write("main.py", f"{source}\nwhile True: pass\n")
        # The programs leave files open on purpose, which development mode warns of.
        quiet = {"PYTHONWARNINGS": "ignore::ResourceWarning"}
        result = command("trace", "main.py", "--max-steps", "5000", *options, **quiet)
        assert result.returncode == STOPPED, result.stderr
        return result

    return stop


def test_what_a_stopped_program_wrote_is_in_its_files(stop, tmp_path):
    result = stop(WRITER)
    assert result.stderr == ""
    assert result.stdout.startswith("printed\n") and "limit of 5,000 steps" in result.stdout
    found = {name: read(tmp_path / name) for name, (read, _) in WRITTEN.items()}
    assert found == {name: contents for name, (_, contents) in WRITTEN.items()}


def test_a_file_above_a_standard_stream_is_flushed(stop):
    result = stop("import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('mine')")
    assert (result.stdout[:5], result.stderr) == ("mine\n", "")


def test_a_wrapper_that_runs_in_the_vm_is_flushed(stop, tmp_path):
    stop("import gzip\nfile = gzip.open('out', 'wt')\nfile.write('packed')", "--include", "gzip")
    assert gzip.decompress((tmp_path / "out").read_bytes()) == b"packed"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="the host has no Zstandard")
def test_zstandard_is_flushed(stop, tmp_path):
    from compression import zstd

    stop("from compression import zstd\nfile = zstd.open('out', 'wt')\nfile.write('packed')")
    assert zstd.decompress((tmp_path / "out").read_bytes()) == b"packed"


@pytest.mark.parametrize("start", ["from streams import *", "exec(open('streams.py').read())"])
def test_flushing_does_not_go_on_with_the_program(start, stop, write, tmp_path):
    source = """
        import atexit, io, os
        def go_on(*_): os.mkdir("went on")
        class Own(io.RawIOBase):
            write = __del__ = go_on
            def writable(self): return True
        def waiting():
            try: yield
            finally: go_on()
        def work():
            file = io.BufferedWriter(Own())
            file.write(b"kept back")
            next(generator := waiting())
            return file, generator
        atexit.register(go_on)
    """
    write("streams.py", source)
    result = stop(f"{start}\ndef main():\n    held = work()\n    while True: pass\nmain()")
    assert not (tmp_path / "went on").exists()
    assert result.stderr == (
        "funcvm: could not flush a BufferedWriter: "
        "that would run code from outside the standard library\n"
    )


def test_files_that_cannot_be_flushed_do_not_hold_up_the_others(stop, tmp_path):
    source = (
        "import os\n"
        "files = [open(os.pipe()[1], 'wb', 1 << 22), open('/dev/full', 'wb'), open('out', 'wb')]\n"
        "for file, size in zip(files, [1 << 21, 1, 1]): file.write(b'x' * size)"
    )
    assert {*stop(source).stderr.splitlines()} == {
        "funcvm: could not flush a BufferedWriter: it is blocked",
        "funcvm: could not flush '/dev/full': No space left on device",
    }
    assert (tmp_path / "out").read_text() == "x"


def test_a_stopped_program_ends_even_if_its_page_cannot_be_written(write, command):
    waits = "import threading\nthreading.Thread(target=threading.Event().wait).start()"
    write("main.py", f"{waits}\nwhile True: pass")
    result = command("trace", "main.py", "--max-steps", "99", "--html", "/dev/full")
    assert result.returncode == 2 and "--html: can't write" in result.stderr


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_a_syntax_error_leaves_no_page(options, write, command, python, tmp_path):
    path = write("main.py", "# coding: cp1252\nif True:\n")
    write("out.html", "an older page")
    result = command("trace", path, "--html", "out.html", *options)
    notice = "funcvm: the program did not start, so no page was written to 'out.html'\n"
    assert result.returncode == 1
    assert result.stderr == command("run", path).stderr + notice
    assert (tmp_path / "out.html").read_text() == "an older page"


def test_a_syntax_error_of_the_running_program_has_a_page(write, command, tmp_path):
    result = command("trace", write("main.py", "eval('1 +')"), "--html", "out.html")
    assert result.returncode == 1 and "no page" not in result.stderr
    assert "eval('1 +')" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "first_line"),
    [("latin-1", "# coding: latin-1"), ("cp1252", "# coding: cp1252"), ("utf-8-sig", "# é")],
)
def test_lines_are_shown_however_the_file_was_saved(encoding, first_line, newline, write):
    lines = [first_line, "first = 'é'", "\f", "# a\fb\x1cc", "\fsecond = first * 2"]
    source = newline.join(lines).encode(encoding)
    for target in (source, funcvm.compile(source, write("main.py", source))):
        assert str(funcvm.trace(target)).splitlines()[:2] == [
            "   2  first = 'é'  # first = 'é'",
            "   5  second = first * 2  # second = 'éé'",
        ]


def test_the_command_shows_latin_1_with_carriage_returns(write, command):
    write("main.py", b"#!/usr/bin/python\r# coding: latin-1\rimport helper\r")
    write("helper.py", b"# coding: latin-1\rword = '\xe9'\r")
    result = command("trace", "main.py", "--include", "helper")
    assert "   3  import helper\n" in result.stdout and "word = 'é'  # word" in result.stdout


@pytest.mark.parametrize(
    "opening", [b"# \xe9\n# coding: latin-1", b"\n# \xe9 coding: latin-1", b"\n# caf\xe9"]
)
def test_lines_are_shown_after_a_comment_that_is_not_utf_8(opening, write):
    code = funcvm.compile("\n\nx = 0 + 1", write("main.py", opening + b"\nx = 0 + 1"))
    assert str(funcvm.trace(code)).startswith("   3  x = 0 + 1  # x = 1\n")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_indented_source_may_have_any_line_ends(newline):
    assert funcvm.trace("\n  x = 1\n\n  print(x)\n".replace("\n", newline)).output == "1\n"
