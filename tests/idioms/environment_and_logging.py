import logging
import os
import sys
from os import environ

log, variables, arguments = logging.getLogger("job"), os.environ, sys.argv
for _ in range(2):
    log.debug("round")
    print(environ is os.environ, variables is os.environ, arguments is sys.argv)
    print(log is logging.getLogger("job"))
