"""Runs other projects' test suites in CPython and in the VM, and compares them test by test."""
