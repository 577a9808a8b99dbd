"""A tiny chat model that has learnt a few replies by heart, and a mock server for a server's faults."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

PROMPT = "{examples} Fix: {source}"
SOURCES = ["The barge carry coal.", "Two owl sit there.", "We likes the old mill."]
ANSWERS = ["The barge carries coal.", "Two owls sit there.", SOURCES[2]]
REPLIES = [f'Here it is: "{ANSWERS[0]}"', f"Let me look.\n{ANSWERS[1]}\nDone.", "I cannot help."]


def save_chatty(folder):
    import torch
    from transformers import AutoTokenizer

    from tests.tiny import CHAT, save_tiny

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    specials, alphabet = ["<s>", "<turn>", "<over>"], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([*SOURCES, *REPLIES], trainer)
    network = save_tiny(folder, "llama", tokenizer=tokenizer, hidden_size=32, initializer_range=0.05)
    (folder / "chat_template.jinja").write_text(CHAT)
    render = AutoTokenizer.from_pretrained(folder).apply_chat_template
    chats = [
        [{"role": "user", "content": f"Fix: {source}"}, {"role": "assistant", "content": reply}]
        for source, reply in zip(SOURCES, REPLIES, strict=True)
    ]
    rows = [torch.tensor(render(chat)["input_ids"]) for chat in chats]
    batch = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    optimiser = torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(120):
        network(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    network.generation_config.do_sample = True  # or `transformers serve` ignores the temperature
    network.save_pretrained(folder)
    return folder


def completion(content, reason="stop", **message):
    return 200, {
        "choices": [{"finish_reason": reason, "message": {"role": "assistant", "content": content, **message}}]
    }


@contextmanager
def mock_server(answer):
    """`answer` gets a request's body and gives a status and JSON. Yields the address and the list of bodies."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            bodies.append(body | {"key": self.headers["Authorization"]})
            status, content = answer(bodies[-1])
            self.send_response(status)
            for header in (("Content-Type", "application/json"), ("Retry-After-Ms", "1"), ("Location", self.path)):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", bodies
        finally:
            server.shutdown()
