"""Fails if a crate that the build uses, on any platform, has no permissive licence."""

import re
import subprocess
import sys

PERMISSIVE = {
    *("Apache-2.0", "Apache-2.0 WITH LLVM-exception", "BSD-2-Clause", "BSD-3-Clause", "CC0-1.0"),
    *("ISC", "MIT", "Unicode-3.0", "Unicode-DFS-2016", "Unlicense", "Zlib"),
}


def main() -> None:
    command = ["cargo", "tree", "--quiet", "--locked", "--edges=normal,build", "--target=all"]
    tree = subprocess.check_output([*command, "--prefix=none", "--format={l}|{p}"], text=True)
    crates = {line.removesuffix(" (*)") for line in tree.splitlines()}
    refused = [crate for crate in sorted(crates) if not _licences(crate) <= PERMISSIVE]
    if refused:
        sys.exit("\n".join(["Not known to be permissive:", *refused]))
    print(f"{len(crates)} crates, all under permissive licences")


def _licences(crate: str) -> set[str]:
    """Every licence that is named, even as one of several choices."""
    expression = re.sub(r"[()]", "", crate.partition("|")[0])
    return set(re.split(r" OR | AND | ?/ ?", expression))


if __name__ == "__main__":
    main()
