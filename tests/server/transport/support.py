"""Both event loops, and TLS on loopback."""

import ssl
from inspect import Signature, signature

import trustme


def on_both_loops(test):
    def on_one(run, **arguments):
        run(test(**arguments))

    parameters = [*signature(test).parameters.values(), *signature(on_one).parameters.values()]
    on_one.__signature__ = Signature(parameters[:-1])
    return on_one


def tls_contexts():
    """One for a server at 127.0.0.1, and one for a client that trusts it."""
    authority, trusting = trustme.CA(), ssl.create_default_context()
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting)
    return serving, trusting
