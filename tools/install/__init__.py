"""The launchers of heed's wheel. This package's folder is an installed prefix, with bin, include, lib and share."""

import os
import signal
import sys

PREFIX = os.path.dirname(os.path.abspath(__file__))


def main() -> None:
    if sys.argv[1:2] == ["pull"]:
        import ssl

        # The bundled libcurl knows just where Debian keeps its certificates.
        if certificates := ssl.get_default_verify_paths().cafile:
            os.environ.setdefault("SSL_CERT_FILE", certificates)
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(PREFIX, "bin", "heed"), ["heed", *sys.argv[1:]])


def print_prefix() -> None:
    print(PREFIX)
