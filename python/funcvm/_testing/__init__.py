"""The parts of `funcvm.testing`."""
