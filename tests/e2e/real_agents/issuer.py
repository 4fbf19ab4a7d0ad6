"""Renews made-up logins for Claude Code and Codex, and takes each refresh token only once.

Claude Code has no setting for the address, so this is also its HTTPS proxy, which answers everything itself.
"""

import base64
import http.server
import json
import ssl
import time
from pathlib import Path

TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain("certificate.pem", "key.pem")
# The first renewal leaves a token that is due again in a few seconds.
LIFETIMES = {"refresh-0": 306, "refresh-1": 30_000}


def token(lifetime: int, number: int) -> str:
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account", "chatgpt_user_id": "user"}
    claims = json.dumps({"exp": int(time.time()) + lifetime, "https://api.openai.com/auth": account})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.access-{number}"


class Issuer(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        Issuer(TLS.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.endswith("/oauth/token"):
            return self.send_error(404)
        spent = json.loads(request)["refresh_token"]
        with open("spent", "a") as record:
            print(spent, file=record)
        if spent not in LIFETIMES:
            return self.send_error(401)
        # A program that is left to exit by itself does not wait this long.
        time.sleep(4)
        lifetime, number = LIFETIMES.pop(spent), int(spent[-1]) + 1
        answer = {"access_token": token(lifetime, number), "refresh_token": f"refresh-{number}", "expires_in": lifetime}
        body = json.dumps({**answer, "scope": "user:inference user:profile"}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Issuer)
Path("expired").write_text(token(-1000, 0))
Path("port").write_text(f"{server.server_port}\n")
server.serve_forever()
