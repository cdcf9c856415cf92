"""The examples' judge: the real Gemini client, talking to a scripted server on this machine unless --live is given."""

import argparse
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_google_genai import ChatGoogleGenerativeAI

Script = Callable[[str, set[str]], dict]
"""From a prompt and the fields that it asks for, to the reply."""


def gemini(script: Script) -> ChatGoogleGenerativeAI:
    parser = argparse.ArgumentParser()
    parser.add_argument("--live", metavar="MODEL", help="call this Gemini model with your credentials, at your cost")
    if model := parser.parse_args().live:
        return ChatGoogleGenerativeAI(model=model, temperature=0)
    print("No model is called: a stand-in on this machine gives scripted replies and made-up token counts.")
    print("To call Gemini, add --live MODEL.")
    return ChatGoogleGenerativeAI(model="stand-in", base_url=_serve(script), api_key="not-needed", vertexai=False)


def _serve(script: Script) -> str:
    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            fields = set(asked["generationConfig"]["responseJsonSchema"]["properties"])
            text = json.dumps(script(asked["contents"][0]["parts"][0]["text"], fields), ensure_ascii=False)
            reply = {
                "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 200, "candidatesTokenCount": 40, "totalTokenCount": 240},
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
