"""smtp.py PORT CERTIFICATE KEY: an SMTP server that insists on STARTTLS and a password, and prints each mail as JSON."""

import email
import email.policy
import json
import ssl
import sys
import threading

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Printer:
    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        fields = {name.lower(): str(value) for name, value in mail.items()}
        print(json.dumps({**fields, "recipients": envelope.rcpt_tos, "body": mail.get_content()}), flush=True)
        return "250 OK"


def authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"archive", b"s3cret"), handled=False)


port, certificate, key = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
tls.load_cert_chain(certificate, key)
options = {"tls_context": tls, "require_starttls": True, "auth_required": True, "authenticator": authenticate}
Controller(Printer(), hostname="127.0.0.1", port=int(port), server_hostname="localhost", **options).start()
print("listening", file=sys.stderr, flush=True)
threading.Event().wait()
