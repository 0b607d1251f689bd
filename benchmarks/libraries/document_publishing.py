"""docutils turns reStructuredText into HTML."""

from docutils.core import publish_parts

TEXT = "".join(
    f"Part {n}\n========\n\nSome *light* and **heavy** text, ``code``, a link{n}_ and a note [#]_."
    f"\n\n.. _link{n}: page-{n}.html\n.. [#] The note.\n\n- first\n- second\n\n  1. inner {n}\n\n"
    f":Field: {n}\n\n.. note:: An admonition.\n\n===  ===\nkey  {n}\nend  yes\n===  ===\n\n"
    for n in range(25)
)


def run():
    return publish_parts(TEXT, writer="html5")["body"]
