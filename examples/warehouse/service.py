"""A stand-in for the risk service, on loopback at the port of RISK_URL. It takes 20 calls a second."""

import http.server
import json
import os
import time
import urllib.parse
import zlib


class Service(http.server.BaseHTTPRequestHandler):
    free_at = 0

    def do_POST(self):
        orders = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if time.monotonic() < Service.free_at:
            self.send_error(429)
            return
        Service.free_at = time.monotonic() + 1 / 20
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps([zlib.crc32((o["customer"] + o["amount"]).encode()) % 100 for o in orders]).encode())

    def log_message(self, *_):
        pass


http.server.HTTPServer(("127.0.0.1", urllib.parse.urlsplit(os.environ["RISK_URL"]).port), Service).serve_forever()
